#include "simulation/safety/fabric_model.h"
#include "support/evidence.h"

namespace gpumend::sim {
namespace {

std::vector<std::string> blamed(const Locator& locator) {
  std::vector<std::string> all;
  for (const Finding& each : locator.findings()) all.push_back(join(each.candidates, " or "));
  return all;
}

std::vector<std::string> blamed(const FatTree& tree, std::vector<Defect> faults) {
  const Links links = build(tree);
  FabricModel model(links, 1);
  model.faults = std::move(faults);
  return blamed(locate(links, model, 1));
}

TEST(Locating, NamesANodeAPortOrASwitchByItsRails) {
  const FatTree tree{.nodes = 32, .per_leaf = 8, .rails = 4, .spines = 1};
  EXPECT_THAT(blamed(tree, {{Site::node, "n00003", 0.25}, {Site::cable, "leaf2-3:1"}, {Site::leaf, "leaf4-2", 0.5}}),
              UnorderedElementsAre("the node n00003", "the link leaf2-3:1 - n00009:mlx5_2", "the switch leaf4-2"));
}

TEST(Locating, SaysWhatItCannotTellApart) {
  EXPECT_THAT(blamed({.nodes = 16, .per_leaf = 4}, {{Site::node, "n00001"}}),
              ElementsAre("the node n00001 or the link leaf1-1:1 - n00001:mlx5_0"));
  EXPECT_THAT(blamed({.nodes = 17, .per_leaf = 4}, {{Site::leaf, "leaf5-1"}}),
              ElementsAre(testing::AllOf(HasSubstr("the node n00017"), HasSubstr("the switch leaf5-1"),
                                         HasSubstr("an uplink of leaf5-1"))));
}

TEST(Locating, FindsOneSlowLeafOfTwoThoughItSlowsEveryPairBetweenThem) {
  EXPECT_THAT(blamed({.nodes = 8, .per_leaf = 4}, {{Site::leaf, "leaf1-1", 0.5}}), ElementsAre("the switch leaf1-1"));
}

TEST(Locating, HoldsPairsAcrossTheTreeToThoseUnderOneSwitchUnlessItIsOversubscribed) {
  const auto share_across = [](double oversubscription) {
    const Standards standards{.oversubscription = oversubscription};
    std::vector<Trial> trials;
    for (unsigned pair = 0; pair < 6; ++pair) {
      const SweepResult result{.outcome = SweepOutcome::measured,
                               .payloads = {{.bytes = 1U << 30U, .bus_gbytes = pair < 2 ? 100.0 : 45.0}}};
      trials.emplace_back(result,
                          std::vector{node_named(fmt::format("a{}", pair)), node_named(fmt::format("b{}", pair))}, "",
                          pair < 2 ? 1 : 2, standards);
    }
    return judge_trials(trials, standards).back().share.value_or(0);
  };
  EXPECT_DOUBLE_EQ(share_across(1), 0.5);
  EXPECT_DOUBLE_EQ(share_across(2), 1);
}

TEST(Locating, TakesAResultWellWithinTheToleranceForAPassHoweverNoisyTheFabric) {
  for (const double noise : {0.18, 0.4, 0.63}) EXPECT_LT(likelihood_ratio(0.7, 0.6, noise), 0.6) << noise;
}

TEST(Locating, TakesACollapseForAFaultHoweverNoisyTheFabric) { EXPECT_GT(likelihood_ratio(0.05, 0.6, 0.4), 100); }

TEST(Locating, AsksANodesNeighboursBeforeItBlamesTheirSwitch) {
  const Links links = build({.nodes = 40, .per_leaf = 2});
  for (std::uint64_t turn = 1; turn <= 20; ++turn) {
    FabricModel model(links, turn);
    model.faults = {{Site::node, "n00001", 0.5}};
    Locator locator(Graph(links), {node_named("n00001")}, {}, {}, turn);
    model.answer(locator);
    EXPECT_THAT(blamed(locator), ElementsAre("the node n00001 or the link leaf1-1:1 - n00001:mlx5_0")) << turn;
  }
}

TEST(Locating, FindsExactlyTheFaultsInAHundredSeeds) {
  const Links links = build({.nodes = 64, .per_leaf = 8});
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    FabricModel model(links, seed);
    model.lost = 3;
    for (const Site site : {Site::leaf, Site::node, Site::node, Site::cable})
      model.faults.push_back(model.draw(site, seed % 2 == 0 ? 1 : 0.25, false).value_or(Defect()));
    const Locator locator = locate(links, model, seed);
    for (const Defect& fault : model.faults) {
      EXPECT_EQ(std::ranges::count_if(locator.findings(), [&](const Finding& each) { return fault.named_by(each); }), 1)
          << "seed " << seed << ", " << fault.name;
    }
    EXPECT_EQ(locator.findings().size(), 4U) << "seed " << seed;
  }
}

TEST(Locating, CoversEveryNodeAndUplinkWithDisjointPairs) {
  const Links links = build({.nodes = 37, .per_leaf = 6, .leaves_per_pod = 2});
  FabricModel model(links, 1);
  const Locator::Tested tested = locate(links, model, 1).tested();
  EXPECT_EQ(tested.nodes.size(), 37U);
  EXPECT_EQ(tested.uplinks.size(), 7U + (4 * 4));

  Locator locator(Graph(links), {node_named("n00001")}, {}, {}, 1);
  std::multiset<NodeName> used;
  for (const Pair& pair : locator.plan(model.nodes())) used.insert(pair.begin(), pair.end());
  EXPECT_EQ(std::pair(used.size(), std::set(used.begin(), used.end()).size()), std::pair(8UL, 8UL));
  EXPECT_TRUE(used.contains(node_named("n00001")));
}

// Eight nodes whose sweeps the test makes up.
class Judging : public testing::Test {
 protected:
  static SweepResult healthy() {
    SweepResult result{.outcome = SweepOutcome::measured, .ranks = 16};
    for (std::uint64_t bytes = 1024; bytes <= 2ULL << 30U; bytes *= 2) {
      const double time = 100 + (static_cast<double>(bytes) / 230e3);
      result.payloads.push_back(
          {.bytes = bytes, .p50_us = time, .p95_us = time, .bus_gbytes = 1.875e-3 * static_cast<double>(bytes) / time});
    }
    return result;
  }

  // `change` is for the sweeps that n00001 is in.
  Locator run(const std::function<void(SweepResult&)>& change, std::size_t nodes = 8) {
    const Links links = build({.nodes = nodes});
    const FabricModel model(links, 1);
    Locator locator(Graph(links), model.names(), {}, standards, 1);
    for (auto pairs = locator.plan(model.nodes()); !pairs.empty(); pairs = locator.plan(model.nodes())) {
      for (const Pair& pair : pairs) {
        SweepResult result = healthy();
        if (pair[0].str() == "n00001" || everywhere) change(result);
        locator.take(pair, result);
      }
      locator.weigh();
    }
    return locator;
  }

  std::string evidence(const std::function<void(SweepResult&)>& change) {
    const Locator locator = run(change);
    return locator.findings().size() == 1 && locator.findings()[0].node == node_named("n00001")
               ? locator.findings()[0].evidence.front()
               : join(blamed(locator), "; ");
  }

  Standards standards;
  bool everywhere = false;
};

TEST_F(Judging, SmallPayloadsGoByLatencyAndLargeOnesByBandwidth) {
  EXPECT_THAT(evidence([](SweepResult& each) { each.payloads.front().p50_us = 300; }),
              HasSubstr("all-reduce of 1 KiB took 300 us, where like groups take 100"));
  EXPECT_THAT(evidence([](SweepResult& each) { each.payloads.back().bus_gbytes /= 10; }),
              HasSubstr("all-reduce of 2 GiB reached"));
  EXPECT_EQ(evidence([](SweepResult& each) { each.payloads.front().bus_gbytes /= 100; }), "");
  EXPECT_EQ(evidence([](SweepResult& each) { each.payloads.back().bus_gbytes *= 0.7; }), "") << "one hiccup";
}

TEST_F(Judging, TheProfileHoldsWhereLikeGroupsWouldNot) {
  standards.profile = catalog().profiles().at("h100");
  EXPECT_THAT(evidence([](SweepResult& each) { each.payloads.front().p95_us = 251; }),
              HasSubstr("the profile allows 250"));
  EXPECT_THAT(run([](SweepResult&) {}, 2).untested(), IsEmpty());
}

TEST_F(Judging, TwoNodesWithNoProfileAreNotPassed) {
  EXPECT_EQ(run([](SweepResult&) {}, 2).untested().size(), 2U);
}

TEST_F(Judging, NoResultIsNoFailure) {
  const Locator locator = run([](SweepResult& each) { each = {.detail = "it hung"}; });
  EXPECT_THAT(locator.findings(), IsEmpty());
  EXPECT_THAT(locator.doubts(), IsEmpty());
  EXPECT_THAT(locator.untested(), ElementsAre(node_named("n00001")));
}

TEST_F(Judging, NobodyIsBlamedForOneFailureOrWhereNothingPasses) {
  bool first = true;
  const Locator once = run([&](SweepResult& each) {
    if (std::exchange(first, false)) each = {.outcome = SweepOutcome::error};
  });
  EXPECT_EQ(std::pair(once.findings().size(), once.doubts().size()), std::pair(0UL, 1UL));
  everywhere = true;
  EXPECT_THAT(run([](SweepResult& each) { each = {.outcome = SweepOutcome::error}; }).findings(), IsEmpty());
}

TEST(Locating, CountersDecideBetweenUplinks) {
  const Links links = build({.nodes = 32, .per_leaf = 8, .spines = 1});
  FabricModel model(links, 1);
  model.faults = {{Site::uplink, "leaf2-1:2", 0.5}};
  Locator locator(Graph(links), model.names(), {"leaf2-1:2"}, {}, 1);
  model.answer(locator);
  EXPECT_THAT(blamed(locator), ElementsAre("the link leaf2-1:2 - spine1-1:3"));
}

}  // namespace
}  // namespace gpumend::sim
