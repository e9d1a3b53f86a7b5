#include "support/prefixes.h"

#include "fabric/readers.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

// Every fact of the survey, or nothing if the text is refused.
std::optional<std::vector<std::string>> facts_in(const std::string& text, const std::string& host) {
  Survey survey;
  if (!read_survey(text, host, survey)) return std::nullopt;
  std::vector<std::string> facts;
  facts.reserve(survey.links.size());
  for (const Link& link : survey.links) facts.push_back(link.str());
  for (const auto& [port, report] : survey.ports) {
    facts.push_back(fmt::format("{} is {}", port, report.state.value_or(LinkState::unseen)));
    for (const auto& [name, value] : report.counters) facts.push_back(fmt::format("{} {} {}", port, name, value));
  }
  return facts;
}

const std::string port_errors =
    "Errors for 0xa1 \"leaf-1\"\n"
    "   GUID 0xa1 port ALL: [PortXmitDiscards == 512] [SymbolErrorCounter == 1234] [LinkDownedCounter == 7]\n"
    "   GUID 0xa1 port 2: [PortXmitDiscards == 512] [SymbolErrorCounter == 1234] [LinkDownedCounter == 7]\n\n"
    "## Summary: 2 nodes checked, 1 bad nodes found\n";
const std::string port_states =
    "Switch: 0xa1 leaf-1:\n"
    "           4   33[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>       5    1[  ] \"spine\" ( )\n"
    "           4   34[  ] ==(                Down/ Polling)==>             [  ] \"\" ( )\n";
const std::string one_neighbour = "lldp.eth2.via=LLDP\nlldp.eth2.chassis.name=leaf1\nlldp.eth2.port.ifname=swp1\n";

TEST(FabricTools, AreReadBehindEveryKnownPrefix) {
  for (const std::string& text :
       {port_errors, port_states, one_neighbour, sample("ibnetdiscover.txt"), sample("topology.conf")}) {
    for (const Disguise& disguise : known_disguises()) {
      const auto plain = facts_in(text, disguise.host.empty() ? "n1" : disguise.host);
      ASSERT_THAT(plain, testing::Optional(Not(IsEmpty())));
      EXPECT_EQ(facts_in(disguise.apply(text), "n1"), plain) << disguise.name << " of " << text;
    }
  }
}

TEST(FabricTools, AreReadRightlyOrRefusedWhenWrappedOrBehindAnUnknownPrefix) {
  for (const std::string& text :
       {port_errors, port_states, one_neighbour, sample("ibnetdiscover.txt"), sample("topology.conf")}) {
    for (const Disguise& disguise : damaging_disguises()) {
      const auto facts = facts_in(disguise.apply(text), "n1");
      EXPECT_TRUE(!facts || facts == facts_in(text, disguise.host.empty() ? "n1" : disguise.host))
          << disguise.name << " of " << text;
    }
  }
}

TEST(FabricTools, AreEachReadWhenPastedUnderTheirPrompts) {
  const std::string prompt = "root@n1:~# tool\n";
  EXPECT_THAT(facts_in(prompt + sample("ibnetdiscover.txt") + prompt + port_errors, ""),
              testing::Optional(Contains("0x00000000000000a1:2 symbol_error 1234")));
}

TEST(TopologyConf, IsRefusedBeforeLongNamesAreExpanded) {
  const std::string name(199, 'a');
  std::string text;
  for (int i = 0; i < 2; ++i) text += fmt::format("SwitchName={}{} Nodes=n{}-[1-199999]\n", name, i, i);
  Survey survey;
  EXPECT_THAT(error_of(read_survey(text, "", survey)), HasSubstr("line 2: the names at the ends of its links"));
}

}  // namespace
}  // namespace gpumend
