#include "simulation/replay/report.h"
#include "support/support.h"

namespace gpumend::replay {
namespace {

using testing::Contains;

// Nothing in it is left to chance: no work is unsaved, and validation finds every fault that is not cured.
constexpr auto plain_world = R"(
fleet: {nodes: 100, gpus_per_node: 8}
jobs: {nodes_per_job: 4, checkpoint_every: 0, restart: 30m}
cure: [{open_under: 1h, action: reboot}, {open_under: 8h, action: reprovision}, {action: ticket}]
takes: {reboot: 15m, reprovision: 45m, ticket: 24h}
data_loss: {gpu_hours: 64}
validation: {takes: 10m, catches: 1}
)";

constexpr auto climbing = R"(
mode: automatic
ladder: [reboot, reprovision, ticket]
consent: {default: {data_loss: true}}
learning: {enabled: false}
settle: 0
validation: {soak: 5m}
)";

class Replay : public testing::Test {
 protected:
  Study studied() {
    Study study = must(plan_study(catalog(), request));
    std::vector<Outcome> outcomes;
    for (const Turn& turn : turns_of(study))
      outcomes.push_back(must(run(catalog(), turn.trial->scene, *turn.candidate, turn.seed)));
    conclude(study, outcomes);
    return study;
  }
  Summary result(const std::string& policy) {
    request.only = {policy == "mine" ? "oracle" : policy};
    const Study study = studied();
    return *std::ranges::find(study.trials.front().summaries, policy, &Summary::name);
  }
  void faults(const std::string& rows) { request.trace = {"trace.csv", "node,day,open,fault\n" + rows}; }
  void generate(std::size_t nodes) { request = {.generated_nodes = nodes, .span = 60 * 24h, .seeds = 2}; }
  std::string refusal() { return error_of(plan_study(catalog(), request)); }

  Request request{
      .trace = TextFile{"trace.csv", "node,day,open,fault\nn1,1,30m,GPU Lost\nn2,5,5h,GPU Lost\nn3,9,3d,GPU Lost\n"},
      .span = 20 * 24h,
      .world = TextFile{"world.yaml", plain_world},
      .policies = {{"mine.yaml", climbing}},
      .seeds = 1};
};

double mean(const Summary& summary, Measure measure) { return summary.measures[measure].mean; }

// Each fault costs its job 32 GPUs for the half hour of a restart. A node's minutes out, at 8 GPUs:
//   n1  reboot 15, validation 10 + 5                                                         =   30
//   n2  reboot 15, validation 10, reprovision 45, validation 10 + 5                          =   85
//   n3  reboot 15, validation 10, reprovision 45, validation 10, ticket 1440, validation 15  = 1535
TEST_F(Replay, MatchesACaseWorkedOutByHand) {
  const Summary mine = result("mine");
  EXPECT_DOUBLE_EQ(mine.lost[Loss::faults].mean, 3 * 32 * 0.5);
  EXPECT_DOUBLE_EQ(mine.lost[Loss::repairs].mean, 8 * (3 * 15 + 2 * 45) / 60.0);
  EXPECT_DOUBLE_EQ(mine.lost[Loss::validation].mean, 8 * (6 * 10 + 3 * 5) / 60.0);
  EXPECT_DOUBLE_EQ(mine.lost[Loss::tickets].mean, 8 * 24);
  EXPECT_DOUBLE_EQ(mine.lost[Loss::data_loss].mean, 2 * 64);
  EXPECT_DOUBLE_EQ(mean(mine, Measure::gpu_hours_lost), 396);
  EXPECT_DOUBLE_EQ(mean(mine, Measure::goodput), 1 - 396.0 / (800 * 20 * 24));
  EXPECT_DOUBLE_EQ(mean(mine, Measure::hours_to_repair), (30 + 85 + 1535) / 3.0 / 60);
  EXPECT_EQ(mean(mine, Measure::jobs_interrupted), 3);
  EXPECT_EQ(mean(mine, Measure::repairs), 5);
  EXPECT_EQ(mean(mine, Measure::failed_repairs), 3);
  EXPECT_EQ(mean(mine, Measure::needless_repairs), 0);
  EXPECT_EQ(mean(mine, Measure::data_losing_repairs), 2);
  EXPECT_EQ(mean(mine, Measure::tickets), 1);
  EXPECT_EQ(mean(mine, Measure::approvals_asked), 0);
  EXPECT_DOUBLE_EQ(mine.timeline.back(), 396);
  EXPECT_DOUBLE_EQ(mine.times_oracle.value_or(Estimate()).mean, 396.0 / 312);
}

TEST_F(Replay, TheOracleMakesOneRepairForEachFault) {
  EXPECT_DOUBLE_EQ(mean(result("oracle"), Measure::gpu_hours_lost), 48 + 2 + (6 + 64) + 192);
  request.changes = {"data_loss.gpu_hours=1000"};
  EXPECT_DOUBLE_EQ(mean(result("oracle"), Measure::gpu_hours_lost), 48 + 2 + 192 + 192) << "a ticket beats that wipe";
}

TEST_F(Replay, ARepairHeavierThanTheCureIsNeedless) {
  EXPECT_EQ(mean(result("always-ticket"), Measure::needless_repairs), 2);
  EXPECT_EQ(mean(result("wipe-first"), Measure::needless_repairs), 1);
}

TEST_F(Replay, WithNoValidationEachFailedRepairCostsAnotherJob) {
  const Summary twice = result("reboot-twice");
  EXPECT_EQ(mean(twice, Measure::repairs), 1 + 2 + 2);
  EXPECT_EQ(mean(twice, Measure::tickets), 2);
  EXPECT_DOUBLE_EQ(twice.lost[Loss::relapses].mean, 4 * 16);
  EXPECT_EQ(twice.lost[Loss::validation].mean, 0);
}

TEST_F(Replay, AFaultThatValidationMissesStrikesAgain) {
  request.changes = {"validation.catches=0"};
  EXPECT_DOUBLE_EQ(result("mine").lost[Loss::relapses].mean, 3 * 16);
}

TEST_F(Replay, APersonTakesTimeToApprove) {
  const Summary manual = result("manual");
  EXPECT_EQ(mean(manual, Measure::approvals_asked), mean(manual, Measure::repairs));
  EXPECT_GT(manual.lost[Loss::waiting].mean, result("recommended").lost[Loss::waiting].mean);
}

TEST_F(Replay, AFaultOnANodeThatIsOutStrikesOnceItIsBack) {
  faults("n1,1,3d,GPU Lost\nn1,1.5,3d,GPU Lost\n");
  const Summary oracle = result("oracle");
  EXPECT_DOUBLE_EQ(mean(oracle, Measure::gpu_hours_lost), 2 * (16 + 192));
  EXPECT_EQ(mean(oracle, Measure::faults_unrepaired), 0);
}

TEST_F(Replay, AProgramsOwnFaultCostsItsJobAndNoRepair) {
  faults("n1,1,3d,Xid 13\n");
  EXPECT_DOUBLE_EQ(mean(result("recommended"), Measure::gpu_hours_lost), 16);
  EXPECT_THAT(studied().notes, Contains(HasSubstr("need no repair")));
}

TEST_F(Replay, ABurstTripsABreakerAndIsStillRepaired) {
  std::string rows;
  for (int i = 1; i <= 30; ++i) rows += fmt::format("n{},1,30m,GPU Lost\n", i);
  faults(rows);
  const Summary mine = result("mine");
  EXPECT_GE(mean(mine, Measure::breaker_trips), 1);
  EXPECT_EQ(mean(mine, Measure::faults_unrepaired), 0);
}

TEST_F(Replay, ASpareCostsWhileItIsIdleAndAWholeJobWaitsWithoutOne) {
  faults("n1,1,3d,GPU Lost\n");
  request.changes = {"fleet.spares=0"};
  EXPECT_DOUBLE_EQ(result("oracle").lost[Loss::stalled_jobs].mean, 3 * 8 * 24);
  request.changes = {"spares=1"};
  const Summary one = result("oracle");
  EXPECT_EQ(one.lost[Loss::stalled_jobs].mean, 0);
  EXPECT_NEAR(one.lost[Loss::idle_spares].mean, 8 * 19 * 24, 1e-6);
}

TEST_F(Replay, APolicyThatNeverRepairsIsStoppedAndSaysSo) {
  request.changes = {"concurrency=0"};
  EXPECT_EQ(mean(result("mine"), Measure::faults_unrepaired), 3);
  EXPECT_GT(mean(result("mine"), Measure::hours_to_repair), 365 * 24);
  EXPECT_THAT(studied().notes, Contains(HasSubstr("had not repaired 3 of the faults")));
}

TEST_F(Replay, APolicyThatLeavesFaultsIsRankedLastHoweverLittleItLost) {
  request.changes = {"relapse.mean=3650d"};
  request.only = {"always-ticket", "reboot-twice"};
  EXPECT_EQ(studied().trials.front().summaries.back().name, "reboot-twice");
}

TEST_F(Replay, AFaultThatOutlivedARebootNeedsMore) {
  faults("n1,1,30m,GPU Lost\n");
  Scene scene = must(plan_study(catalog(), request)).trials.front().scene;
  Trace trace = *scene.trace;
  trace.faults.front().at_least = Action::power_cycle;
  scene.trace = std::make_shared<const Trace>(trace);
  EXPECT_EQ(must(run(catalog(), scene, oracle(), 1)).lost[Loss::repairs], 8 * 0.75) << "a wipe is next in this world";
}

TEST_F(Replay, AJobIsNoLargerThanTheFleet) {
  request.changes = {"fleet.nodes=3"};
  EXPECT_EQ(result("oracle").lost[Loss::faults].mean, 3 * 24 * 0.5);
}

TEST_F(Replay, AGeneratedFleetCanBeSweptInSize) {
  generate(10);
  request.only = {"oracle"};
  request.sweep = "fleet.nodes=20,30";
  EXPECT_EQ(studied().trials.back().scene.fleet->size(), 30U);
}

TEST_F(Replay, NodesHaveTheInventorysGpusUnlessTheWorldSays) {
  request.inventory = Inventory();
  for (const char* name : {"n1", "n2", "n3"})
    request.inventory->emplace(node_named(name), Placement{.node = node_named(name), .gpus = 4});
  EXPECT_THAT(studied().notes, Contains(HasSubstr("another number for 3")));
  request.world.reset();
  EXPECT_EQ(studied().trials.front().scene.world.gpus_per_node, 4U);
}

TEST_F(Replay, WhatCanHaveNoEffectGetsANote) {
  request.policies = {{"site.yaml", "listen: 127.0.0.1:7740"}};
  request.only = {"oracle"};
  request.changes = {"policy.limits.per.rack.concurrent_repairs=1", "policy.ladder=[gpu-reset, ticket]"};
  EXPECT_THAT(studied().notes,
              testing::IsSupersetOf({HasSubstr("site.yaml has no policy"), HasSubstr("no effect without --inventory"),
                                     HasSubstr("gpu-reset, which is skipped")}));
  request.policies.clear();
  EXPECT_THAT(refusal(), HasSubstr("no policy to change"));
}

TEST_F(Replay, EveryPolicyMeetsTheSameLuckAndNoneBeatsTheOracle) {
  generate(1000);
  const Study study = studied();
  const std::vector<Summary>& all = study.trials.front().summaries;
  ASSERT_EQ(all.size(), 7U);
  EXPECT_EQ(all.front().name, "oracle");
  for (const Summary& each : all) {
    EXPECT_NEAR(each.lost[Loss::faults].mean, all.front().lost[Loss::faults].mean, 1e-6) << each.name;
    EXPECT_EQ(mean(each, Measure::faults_unrepaired), 0) << each.name;
  }
}

TEST_F(Replay, OneSeedGivesTheSameBytesTwiceAndAnotherDoesNot) {
  generate(300);
  const Study first = studied();
  const Study second = studied();
  EXPECT_EQ(as_json(first) + as_text(first) + as_html(first), as_json(second) + as_text(second) + as_html(second));
  request.first_seed = 3;
  EXPECT_NE(as_text(first), as_text(studied()));
}

TEST_F(Replay, ASweepGivesOneTrialForEachValue) {
  request.only = {"oracle"};
  request.sweep = "takes.ticket=24h,72h";
  const std::vector<Estimate> losses = swept_losses(studied(), "oracle");
  ASSERT_EQ(losses.size(), 2U);
  EXPECT_DOUBLE_EQ(losses[1].mean - losses[0].mean, 8 * 48);

  request.sweep = "policy.ladder=[reboot, ticket],[ticket]";
  EXPECT_EQ(studied().trials.at(1).value, "[reboot, ticket]");
}

TEST_F(Replay, AnOverrideHoldsForItsNodes) {
  request.policies[0].text += "overrides: [{match: {partition: gold}, mode: approve}]";
  EXPECT_THAT(refusal(), HasSubstr("these need --inventory"));
  request.inventory.emplace(Inventory());
  for (const char* name : {"n1", "n2", "n3"}) request.inventory->emplace(node_named(name), Placement{node_named(name)});
  request.inventory->at(node_named("n2")).partition = "gold";
  EXPECT_EQ(mean(result("mine"), Measure::approvals_asked), 2);
}

TEST_F(Replay, NamesAndNotesStayTextInTheReport) {
  faults("n1,1,30m,<script>alert(1)</script>\n");
  request.policies[0].name = "<img src=x>.yaml";
  const std::string page = as_html(studied());
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;"));
  EXPECT_THAT(page, HasSubstr("&#60;img src=x&#62;"));
  for (const char* active : {"<script", "<img", "<link", "url("}) EXPECT_THAT(page, Not(HasSubstr(active)));
}

TEST_F(Replay, BadSettingsAreRefusedWithTheirCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"validation.catchs=1", "did you mean 'catches'?"},
      {"validation.catches=80", "expected a share"},
      {"takes.ticket=72", "is not a duration"},
      {"takes.migrate=1h", "a replay has"},
      {"fleet.nodes=2", "the trace names 3 nodes"},
      {"jobs.nodes_per_job=0", "at least 1"},
      {"cure=[{action: ticket}, {action: reboot}]", "only the last entry"},
      {"policy.mode=observe", "nothing to replay"},
      {"policy.ladder=[reboot]", "every ladder ends in a ticket"},
      {"cooldown=1h", "write policy.cooldown"},
      {"takes.ticket", "is not KEY=VALUE"},
      {"takes.ticket=1h,2h", "--sweep takes several"}};
  for (const auto& [change, cause] : cases) {
    request.changes = {change};
    EXPECT_THAT(refusal(), HasSubstr(cause)) << change;
  }
  request.changes.clear();
  request.only = {"recomended"};
  EXPECT_THAT(refusal(), HasSubstr("did you mean 'recommended'?"));
}

TEST(Estimate, IsStudentsInterval) {
  const Estimate found = estimate(std::vector{1.0, 2.0, 3.0, 4.0, 5.0});
  EXPECT_DOUBLE_EQ(found.mean, 3);
  EXPECT_NEAR(found.high, 3 + 2.7764 * 0.70711, 1e-4);
}

}  // namespace
}  // namespace gpumend::replay
