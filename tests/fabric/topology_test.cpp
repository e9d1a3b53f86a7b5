#include "fabric/link_watch.h"
#include "fabric/merge.h"
#include "fabric/readers.h"
#include "simulation/safety/fabric_model.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

Survey surveyed(const std::vector<std::string>& texts) {
  Survey survey;
  for (const std::string& text : texts) must(read_survey(text, "", survey));
  return survey;
}

std::set<NodeName> fleet_of(int count) {
  std::set<NodeName> nodes;
  for (int i = 1; i <= count; ++i) nodes.insert(node_named(fmt::format("n{}", i)));
  return nodes;
}

std::vector<std::string> cables(const Links& links) {
  std::vector<std::string> all;
  for (const auto& [id, link] : links)
    all.push_back(link.str() + (link.state == LinkState::up ? "" : fmt::format(" {}", link.state)));
  return all;
}

std::string without(const std::string& text, std::string_view part) {
  std::string kept;
  for (const std::string_view line : split(text, '\n')) kept += contains(line, part) ? "" : std::string(line) + "\n";
  return kept;
}

std::string refusal(const std::string& text) {
  Survey survey;
  return error_of(read_survey(text, "", survey));
}

TEST(Topology, JoinsInfinibandToNodesAndSaysWhatIsLeftOver) {
  const Merged merged = merge({}, surveyed({sample("ibnetdiscover.txt")}), fleet_of(3), {});
  EXPECT_THAT(cables(merged.links),
              ElementsAre("leaf-1:1 - n1:mlx5_0", "leaf-1:2 - n2:HCA-1", "leaf-1:3 - 0x0000000000000031",
                          "leaf-1:33 - spine-0x00000000000000b1:1", "leaf-1:34 - spine-0x00000000000000b2:1"));
  EXPECT_EQ(merged.links.at("leaf-1:2").gbits, 200);
  EXPECT_THAT(merged.problems, ElementsAre("the adapters on these ports name no host: leaf-1:3",
                                           "these nodes are on no known switch: n3"));
  EXPECT_THAT(merge({}, surveyed({sample("ibnetdiscover.txt")}), fleet_of(1), {}).problems,
              Contains("these hosts are no nodes of the fleet: N2.site.example"));
}

TEST(Topology, NamesDuplicateHostsAndTrustsNeither) {
  const std::string text = with(sample("ibnetdiscover.txt"), "N2.site.example HCA-1", "n1 mlx5_0");
  const Merged merged = merge({}, surveyed({text}), fleet_of(2), {});
  EXPECT_THAT(merged.problems.front(), HasSubstr("n1:mlx5_0 is the name of 2 adapters"));
  EXPECT_FALSE(merged.links.at("leaf-1:1").node);
  EXPECT_THAT(merge({}, surveyed({sample("topology.conf") + "SwitchName=leaf3 Nodes=n4\n"}), {}, {}).problems,
              ElementsAre("topology.conf lists these hosts more than once: n4 (leaf2, leaf3)"));
}

TEST(Topology, KeepsBothEndsOfALinkThatIsDownAndTheNamesOfWhatRestarts) {
  const std::string whole = sample("ibnetdiscover.txt");
  const Links known = merge({}, surveyed({whole}), fleet_of(2), {}).links;
  const std::string later = with(without(without(whole, "00b2"), "[34]"), "n1 mlx5_0", "MT4129 ConnectX7 Mellanox");
  const Links links = merge(known, surveyed({later}), fleet_of(2), {}).links;
  EXPECT_EQ(cables(links), [&] {
    auto expected = cables(known);
    expected.back() += " down";
    return expected;
  }());
  const std::string up = "Switch: 0xa1 leaf:\n 4 34[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==> \"Port not available\"";
  EXPECT_EQ(merge(known, surveyed({later, up}), {}, {}).links.at("leaf-1:34").state, LinkState::unseen);
  EXPECT_EQ(merge(known, surveyed({later, with(up, "  LinkUp", "Disabled")}), {}, {}).links.at("leaf-1:34").state,
            LinkState::disabled);
}

TEST(Topology, ForgetsACableThatWasMovedAndTakesNothingForDownWhenItsSourceFails) {
  const Links known = merge({}, surveyed({sample("ibnetdiscover.txt")}), {}, {}).links;
  const Links moved = merge(known, surveyed({with(sample("ibnetdiscover.txt"), "[34]", "[40]")}), {}, {}).links;
  EXPECT_EQ(std::pair(moved.contains("leaf-1:34"), moved.contains("leaf-1:40")), std::pair(false, true));
  const Links blind = merge(known, {.failures = {"it hung"}}, {}, {}).links;
  EXPECT_EQ(blind.size(), known.size());
  for (const auto& [id, link] : blind) EXPECT_EQ(link.state, LinkState::unseen);
}

TEST(Topology, ReadsLldpFromHostsAndSwitchesAlike) {
  const Links links = merge({}, surveyed({sample("lldp.txt")}), fleet_of(2), {}).links;
  EXPECT_THAT(cables(links), ElementsAre("leaf1:Ethernet1/1 - n1:eth2", "leaf1:Ethernet1/2 - n2:eth2",
                                         "leaf1:Ethernet1/49 - spine1:swp1"));
  EXPECT_EQ(merge(links, surveyed({without(sample("lldp.txt"), "/49")}), fleet_of(2), {})
                .links.at("leaf1:Ethernet1/49")
                .state,
            LinkState::down);
  EXPECT_EQ(merge(links, surveyed({without(sample("lldp.txt"), "leaf1: ")}), fleet_of(2), {})
                .links.at("leaf1:Ethernet1/49")
                .state,
            LinkState::unseen);
}

TEST(Topology, PrefersWhatIsSeenToSlurmAndSlurmToTheInventory) {
  Inventory inventory;
  for (const NodeName& node : fleet_of(5)) inventory[node] = {.node = node, .network_switch = "tor 7"};
  const std::string blocks = "blockname = b1 \\\r\n  NODES=n[1-3] # the first\r\nBlockSizes=2,4\r\n";
  EXPECT_THAT(
      cables(merge({}, surveyed({without(sample("lldp.txt"), "leaf1: "), blocks}), fleet_of(5), inventory).links),
      ElementsAre("b1 - n3", "leaf1:Ethernet1/1 - n1:eth2", "leaf1:Ethernet1/2 - n2:eth2", "tor-7 - n4", "tor-7 - n5"));
}

TEST(Topology, SkipsTheAggregatedBlocksThatScontrolPrints) {
  const std::string shown =
      "BlockName=b1 BlockIndex=0 Nodes=n1 BlockSize=1\nBlockName=b2 BlockIndex=1 Nodes=n2 BlockSize=1\n"
      "AggregatedBlock=b[1-2] BlockIndex=2 Nodes=n[1-2] BlockSize=2\n";
  const Merged merged = merge({}, surveyed({shown}), fleet_of(2), {});
  EXPECT_THAT(cables(merged.links), ElementsAre("b1 - n1", "b2 - n2"));
  EXPECT_THAT(merged.problems, ElementsAre());
}

TEST(Topology, ReadsSlurmsYamlWithItsDefaultFirst) {
  const std::string file = R"(---
- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - block: rack1
        nodes: n[1-2]
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: spine
        children: leaf[1-2]
      - switch: leaf1
        nodes: n1
      - switch: leaf2
        nodes: n2
- topology: anywhere
  flat: true
- topology: annex
  block: {blocks: [{block: rack2, nodes: n3}, {block: empty}]}
- topology: mixed
  block: {blocks: [{block: rack3, nodes: "n[3-4]"}]}
)";
  const Survey survey = surveyed({file});
  const Merged merged = merge({}, survey, fleet_of(3), {});
  EXPECT_THAT(cables(merged.links), testing::UnorderedElementsAre("leaf1 - n1", "leaf2 - n2", "leaf1 - spine",
                                                                  "leaf2 - spine", "rack2 - n3"));
  EXPECT_THAT(survey.problems, ElementsAre(HasSubstr("the topology mixed is not used")));
}

TEST(Topology, RefusesWhatWouldMislead) {
  EXPECT_THAT(refusal("- topology: a\n  flat: true\n"), HasSubstr("names no link"));
  EXPECT_THAT(refusal("- topology: a\n  tree: {switches: [{switch: s, children: t}]}\n"), HasSubstr("the switch t"));
  EXPECT_THAT(refusal("- topology: a\n  tree: {switches: [{nodes: n1}]}\n"), HasSubstr("topology.yaml:2"));
  const std::string whole = sample("ibnetdiscover.txt");
  EXPECT_THAT(refusal(whole.substr(0, whole.find("Ca\t1"))), HasSubstr("cut off"));
  EXPECT_THAT(refusal("SW 4 3 0xa1 4x HDR - SW 2 1 0xb1 ( 'leaf1' - 'spine1' )\n"), HasSubstr("cut off"));
  EXPECT_THAT(refusal("Errors for 0xa1 \"leaf\"\n"), HasSubstr("cut off"));
  EXPECT_THAT(refusal("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2"), HasSubstr("line 2: a is defined twice"));
  EXPECT_THAT(refusal("SwitchName=a Node=n1"), HasSubstr("did you mean 'nodes'"));
  EXPECT_THAT(refusal("SwitchName=a Switches=b"), HasSubstr("the switch b, which no line defines"));
  EXPECT_THAT(refusal("lldp.eth0.via=LLDP"), HasSubstr("whose neighbours"));
  EXPECT_THAT(refusal("hello"), HasSubstr("from none of"));
}

TEST(Optics, AreReadFromEthtoolAndMlxlink) {
  EXPECT_EQ(
      read_optics(
          "\tVendor SN   : X1\n\tModule temperature : 41.00 degrees C / 105.80 degrees F\n"
          "\tRcvr signal avg optical power(Channel 1)  : 0.0500 mW / -13.01 dBm\n"
          "\tRcvr signal avg optical power(Channel 2)  : 0.0000 mW / -inf dBm\n"
          "\tLaser output power : 1.0 mW / 0.00 dBm\n\tLaser output power low alarm threshold : 0.1 mW / -10 dBm\n"
          "\tLaser rx power low alarm   (Chan 2) : On\n\tModule temperature high alarm : Off\n"),
      "receives -13.01,-inf dBm; sends 0.00 dBm; is at 41.00 C; serial X1; alarm: Laser rx power low alarm   (Chan 2)");
  EXPECT_EQ(read_optics("Temperature [C] : 54 [-5..80]\nRx Power Current [dBm] : \x1b[31m0.8,-14.2 [-11.1..4]\x1b[0m\n"
                        "Tx Power Current [dBm] : N/A\n"),
            "receives 0.8,-14.2 [-11.1..4] dBm; is at 54 [-5..80] C");
}

class Counting : public testing::Test {
 protected:
  std::string look(double errors, Duration later = 5min, const std::string& summary = "") {
    const std::string line = errors > 0 ? fmt::format("GUID 0xa1 port 33: [SymbolErrorCounter == {}]\n", errors) : "";
    const Survey survey = surveyed({topology, "Errors for 0xa1 \"x\"\n" + line + "## Summary: 1\n" + summary});
    links = merge(links, survey, {}, {}).links;
    watch.take(Graph(links), survey, catalog().thresholds(), now += later);
    return watch.troubles().empty() ? "" : watch.troubles().begin()->second.detail;
  }

  std::string topology = sample("ibnetdiscover.txt");
  Links links;
  LinkWatch watch;
  Time now;
};

TEST_F(Counting, JudgesARiseAndNotATotal) {
  EXPECT_EQ(look(5000), "");
  EXPECT_EQ(look(5100), "");
  EXPECT_EQ(look(5130), "symbol_error rose by 130 within 1h at leaf-1:33");
  EXPECT_EQ(look(5130, 1h), "");
}

TEST_F(Counting, TakesAPortThatWasNotAskedForUnchangedAndOneThatWasClearedForZero) {
  look(5000);
  look(0, 5min, "## 3 PMA query failures\n");
  EXPECT_EQ(look(5000), "");
  look(0);
  EXPECT_THAT(look(200), HasSubstr("rose by 200"));
}

TEST_F(Counting, SeesALinkThatIsSlowerThanItWas) {
  look(0);
  topology = with(topology, "lid 1 4xNDR", "lid 1 4xHDR");
  EXPECT_EQ(look(0), "200 Gb/s, not 400");
}

TEST(Capacity, KeepsAShareOfEachSwitchsUplinksAndEveryPath) {
  const Graph graph(sim::build({.nodes = 4, .per_leaf = 2, .spines = 2}));
  const auto why = [&](const char* link, double share, const std::set<std::string>& out) {
    return graph.why_needed(graph.find_link(link), share, out);
  };
  // Port 1 and port 6 lead to hosts, 2 and 3 to the first spine, 4 and 5 to the second.
  EXPECT_EQ(why("leaf1-1:2", 0.5, {"leaf1-1:4"}), "");
  EXPECT_EQ(why("leaf1-1:2", 0.5, {"leaf1-1:4", "leaf1-1:5"}), "it would leave leaf1-1 with 1 of 4 uplinks");
  EXPECT_EQ(why("leaf1-1:2", 0, {"leaf1-1:3", "leaf1-1:4", "leaf1-1:5"}), "it is the last uplink of leaf1-1");
  EXPECT_EQ(why("leaf1-1:2", 0, {"leaf1-1:3", "leaf2-1:4", "leaf2-1:5"}), "it is the last way from leaf1-1 to leaf2-1");
  EXPECT_EQ(why("leaf1-1:1", 0, {}), "it is a host's own link");
}

TEST(BlastRadius, IsEveryJobThatMayCrossTheLink) {
  const Graph graph(sim::build({.nodes = 6, .per_leaf = 2}));
  const auto crosses = [&](const std::vector<std::string>& names) {
    std::vector<NodeName> nodes;
    nodes.reserve(names.size());
    for (const std::string& each : names) nodes.push_back(node_named("n0000" + each));
    return graph.may_cross(graph.find_link("leaf1-1:2"), nodes);
  };
  EXPECT_TRUE(crosses({"1", "3"}));
  EXPECT_TRUE(crosses({"3", "9"})) << "nobody knows where the second is";
  EXPECT_FALSE(crosses({"1", "2"}) || crosses({"3", "5"}) || crosses({"1"}));
}

}  // namespace
}  // namespace gpumend
