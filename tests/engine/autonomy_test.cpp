#include "engine/rig.h"

namespace gpumend {
namespace {

using Authority = Rig;

TEST_F(Authority, CountsTheWholeJobSinceItsLastCheckpoint) {
  start();
  run_job("n1", 512, 2h);
  log("n1", gsp_timeout);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
  EXPECT_NEAR(repairs.at(1).gpu_hours, 1024 + 8 * 25.0 / 60, 0.01);
  EXPECT_EQ(repairs.at(1).gates.size(), 5U);
  pass(1h);
  must(send(event::JobCheckpointed{"7", false, "bob"}));
  pass(1min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot"));
}

TEST_F(Authority, IsLostWhenTheStakesGrowDuringTheWait) {
  start();
  run_job("n1", 200);
  log("n1", gsp_timeout);
  EXPECT_TRUE(machines["n1"].asked_to_checkpoint);
  pass(3h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("over the limit of 256"));
}

TEST_F(Authority, CountsNoJobThatWillNotBeInterrupted) {
  start();
  run_job("n1", 512, 10h);
  log("n1", xid(63));
  EXPECT_THAT(outcomes(), ElementsAre("reboot waiting"));
}

TEST_F(Authority, DoesNotTrustACheckpointMadeAfterACorruptingFault) {
  start();
  run_job("n1");
  log("n1", xid(48));
  must(send(event::JobCheckpointed{"7", false, "bob"}));
  pass(4min);
  EXPECT_FALSE(machines["n1"].asked_to_checkpoint);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Authority, SaysThatALocalCheckpointWillNotSurviveAWipe) {
  settings.executors = {{Action::reprovision, 1h}};
  start();
  run_job("n1", 8, 10h);
  must(send(event::JobCheckpointed{"7", true, "bob"}));
  log("n1", gsp_timeout);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("on the node's own disk and would not survive"));
  EXPECT_GT(repairs.at(1).gpu_hours, 80);
}

TEST_F(Authority, NeverTakesALastReplicaUnaskedNorTwoAtOnce) {
  settings.policy.approval = {10min, true};
  start();
  for (const char* node : {"n1", "n2"}) {
    machines[node].status.jobs = {{.id = node, .gpus = 1, .started = now, .service = "chat", .replicas = 2}};
    log(node, off_bus);
  }
  pass(5min + 10s);
  machines["n2"].status.jobs.at(0).replicas = 1;
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "reboot awaiting-approval"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("last healthy replica of chat"));
}

TEST_F(Authority, AtTheDeadlinePagesAgain) {
  settings.policy.mode = Mode::approve;
  settings.policy.approval.deadline = 1h;
  start();
  log("n1", off_bus);
  pass(150min);
  EXPECT_EQ(std::ranges::count(history, HistoryKind::page, &HistoryEntry::kind), 3);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Authority, AtTheDeadlineProceedsOnlyIfReversible) {
  settings.policy.mode = Mode::approve;
  settings.policy.approval = {1h, true};
  settings.executors = {{Action::reboot, 20min}, {Action::reprovision, 1h}};
  start();
  machines["n1"].survives = off_bus;
  log("n1", off_bus);
  pass(59min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(5h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "reprovision awaiting-approval"));
}

TEST_F(Authority, OfAnApprovalDoesNotPassToAnUpgradedRepair) {
  settings.policy.mode = Mode::approve;
  settings.executors[Action::gpu_reset] = 5min;
  start();
  log("n1", xid(119));
  must(send(event::Approve{1, alice}));
  log("n1", off_bus);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
  EXPECT_THAT(error_of(send(event::Approve{1, alice, {}, Action::gpu_reset})), HasSubstr("is now a reboot"));
  must(send(event::Approve{1, alice, Action::power_cycle}));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "power-cycle", "uncordon"));
}

TEST_F(Authority, StopsAtAnExclusionUntilItExpires) {
  start();
  log("n1", off_bus);
  EXPECT_THAT(error_of(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, 2h, alice})),
              HasSubstr("needs a reason"));
  must(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, 2h, {"alice", "taking a dump"}}));
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, {"bob", "hurry"}, true}));
  pass(119min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(engine->why(node_named("n1"), now)->waiting_for,
              HasSubstr("alice's exclusion of node:n1 (taking a dump)"));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Authority, ForAManualRepairMeetsTheSameBudget) {
  settings.policy.limits.fleet.out_of_service = {1, false};
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  must(send(event::ChooseRepair{node_named("n2"), Action::validate, alice}));
  EXPECT_THAT(calls("n2"), IsEmpty());
  pass(15min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "validate succeeded"));
  EXPECT_THAT(engine->trust(), IsEmpty());
}

TEST_F(Authority, DiffersByPartitionAndChangesOnReload) {
  placed("n1").partition = "inference";
  placed("n2").partition = "training";
  start();
  Settings changed = settings;
  changed.overrides.push_back(
      {.name = "partition=inference", .partition = "inference", .policy = {.mode = Mode::approve}});
  must(send(event::Configure{std::make_shared<Settings>(changed), {"alice", "reloaded"}}));
  log("n1", off_bus);
  log("n2", off_bus);
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot succeeded"));
}

using SiteLadder = Rig;

TEST_F(SiteLadder, OfOnlyATicketWarnsOfTheJobThatStays) {
  settings.policy.ladder = {Action::ticket};
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(1min);
  EXPECT_THAT(tickets.at(1).instructions,
              testing::StartsWith("Do not turn it off or open it yet: it still had job 7 (bob)"));
  EXPECT_THAT(waits_for(), testing::ContainsRegex("^job .* to end, and then a technician"));
  machines["n1"].status.jobs.clear();
  pass(1min);
  EXPECT_EQ(waits_for(), "a technician to finish ticket 1");
}

TEST_F(SiteLadder, MayRepeatARungAndLeavesOutALightOneThatTheCatalogDoes) {
  settings.executors[Action::gpu_reset] = 5min;
  settings.policy.ladder = {Action::gpu_reset, Action::reboot, Action::reboot, Action::ticket};
  start();
  machines["n1"].survives = off_bus;
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "reboot failed"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(SiteLadder, WipesByDefaultConsentButNotForASignatureWithItsOwn) {
  settings.executors[Action::reprovision] = 10min;
  settings.policy.ladder = {Action::reprovision, Action::ticket};
  settings.policy.default_consent.data_loss = true;
  settings.policy.consent["gpu-gsp-timeout"].unattended = true;
  fleet_size = 20;
  start();
  log("n1", off_bus);
  log("n2", gsp_timeout);
  pass(20min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "reprovision", "uncordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
}

// Faults one after another on fresh nodes, each cured by `cure` and nothing lighter.
class Learning : public Rig {
 protected:
  void SetUp() override { fleet_size = 1; }
  std::vector<std::string> repair_next(Action cure, bool approve = false) {
    const std::string node = fmt::format("m{}", ++faults_so_far);
    enrol(node);
    machines[node].survives = off_bus;
    machines[node].cure = cure;
    log(node, off_bus);
    for (int i = 0; i < 3; ++i) {
      if (approve) approvals += send(event::Approve{repairs.rbegin()->first, alice}) ? 1 : 0;
      pass(7min);
    }
    std::vector<std::string> done = calls(node);
    machines.erase(node);
    return done;
  }
  int faults_so_far = 0;
  int approvals = 0;
};

TEST_F(Learning, FindsTheRightFirstRungAfterFiveFaults) {
  start();
  for (int i = 0; i < 5; ++i)
    EXPECT_THAT(repair_next(Action::power_cycle), ElementsAre("cordon", "reboot", "power-cycle", "uncordon"));
  start();
  EXPECT_THAT(repair_next(Action::power_cycle), ElementsAre("cordon", "power-cycle", "uncordon"));
}

TEST_F(Learning, CorrectsAWrongBeliefByTryingTheCheapRungNowAndThen) {
  start();
  for (int i = 0; i < 5; ++i) repair_next(Action::power_cycle);
  int in_a_row = 0;
  while (in_a_row < 2 && faults_so_far < 100)
    in_a_row = repair_next(Action::reboot).at(1) == "reboot" ? in_a_row + 1 : 0;
  EXPECT_EQ(faults_so_far, 51);
}

TEST_F(Learning, NeverWidensAuthority) {
  settings.executors = {{Action::reboot, 20min}, {Action::reprovision, 10min}};
  settings.policy.learning.data_loss = 0s;
  start();
  for (int i = 0; i < 5; ++i) repair_next(Action::reprovision, true);
  EXPECT_THAT(repair_next(Action::reprovision), ElementsAre("cordon"));
  EXPECT_EQ(outcomes().back(), "reprovision awaiting-approval");
}

TEST_F(Learning, EarnsAutonomyForOneActionAndNotTheNext) {
  settings.policy.mode = Mode::earned;
  start();
  for (int i = 0; i < 13; ++i) repair_next(Action::reboot, true);
  EXPECT_EQ(approvals, 11);
  EXPECT_THAT(repair_next(Action::power_cycle), ElementsAre("cordon", "reboot"));
  EXPECT_FALSE(engine->trust().at(0).earned);
}

TEST_F(Learning, IsTaughtByARecurrenceButNotByWhatNeverRanOrAnotherFault) {
  fleet_size = 20;
  start();
  log("n1", off_bus);
  pass(10min);
  log("n1", off_bus);
  log("n2", off_bus);
  pass(3min);
  log("n2", xid(63, "x", "1a"));
  outcome = ActionOutcome::not_issued;
  log("n3", off_bus);
  pass(10min);
  ASSERT_EQ(engine->trust().at(0).signature, "gpu-off-bus");
  EXPECT_EQ(engine->trust().at(0).successes, 0U);
  EXPECT_EQ(engine->trust().at(0).failures, 1U);
}

using Silence = Rig;

TEST_F(Silence, IsAFaultOnlyWhenTheSchedulerAgrees) {
  start();
  machines["n1"].up = false;
  pass(30min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("agent is silent"));
  machines["n1"].status = {
      .cordoned = true, .reason = "Not responding", .reachable = false, .responding = false, .automatic = true};
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  machines["n1"].up = machines["n1"].status.reachable = true;
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Silence, OfANodeThatAPersonCordonedIsNoFault) {
  start();
  machines["n1"].up = false;
  machines["n1"].status = {.cordoned = true, .reason = "new fans", .reachable = false, .responding = false};
  pass(1h);
  EXPECT_EQ(waits_for(), "");
}

TEST_F(Silence, ThatEndsWithdrawsItsRepair) {
  settings.policy.mode = Mode::approve;
  start();
  machines["n1"].up = machines["n1"].status.responding = false;
  pass(5min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
  machines["n1"].up = true;
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Silence, DoesNotCountTheControllersOwnAbsence) {
  start();
  machines["n1"].status.responding = false;
  now += 5h;
  start();
  must(send(event::Tick{}));
  pass(10min);
  EXPECT_THAT(calls(), IsEmpty());
}

using Migration = Rig;

TEST_F(Migration, TakesASpareAndQuarantinesTheOldHost) {
  rack_up(2, 8);
  placed("s1") = {.node = node_named("s1"), .location = {"H1", "S", "9"}, .spare = true};
  settings.executors = {{Action::migrate, 1h}};
  settings.policy.consent["gpu-off-bus"].data_loss = true;
  settings.runbooks = {{"default", "wiki/all"}, {"gpu-off-bus", "wiki/79"}};
  start();
  log("n1", off_bus);
  log("n9", off_bus);
  pass(10min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "migrate", "uncordon"));
  EXPECT_EQ(state("n9"), NodeState::awaiting_technician) << "the one spare is taken";
  const auto quarantine =
      std::ranges::find(tickets, node_named("n1"), [](const auto& each) { return each.second.node; });
  EXPECT_THAT(quarantine->second.instructions, HasSubstr("n1, hall H1, rack A, slot 1"));
  EXPECT_EQ(quarantine->second.runbook, "wiki/79");
  log("n1", xid(54));
  EXPECT_THAT(tickets.rbegin()->second.instructions, HasSubstr("the host s1, hall H1, rack S, slot 9"));
}

TEST_F(Migration, PassesOverASpareThatSomeoneIsWorkingOn) {
  for (const char* spare : {"s1", "s2"}) placed(spare).spare = true;
  settings.executors = {{Action::migrate, 1h}};
  settings.policy.consent["gpu-off-bus"].data_loss = true;
  start();
  must(send(event::Suspend{SuspensionKind::exclusion, "s1", {}, {}, {"alice", "flashing it"}}));
  log("n1", off_bus);
  pass(10min);
  EXPECT_THAT(story(), HasSubstr("now runs on s2"));
}

TEST_F(Authority, ForARepairThatEvictsNothingDoesNotPassToOneThatDoes) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", xid(63));
  must(send(event::Approve{1, alice}));
  log("n1", gsp_timeout);
  pass(3h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Authority, ForAManualRepairIsAskedAgainOnceItsStakesAreSeen) {
  start();
  run_job("n1", 1024, 100h);
  machines["n1"].status.jobs.front().checkpointed = now + 720h;
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
}

TEST_F(Authority, LeavesJobsAloneDuringAnExclusionAndGivesThemTheirWholeWaitAfterIt) {
  start();
  run_job("n1");
  must(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, 150min, {"alice", "looking"}}));
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  pass(149min);
  EXPECT_FALSE(machines["n1"].asked_to_checkpoint);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Authority, IsWithheldFromANodeWhosePolicyCannotBeTold) {
  settings.overrides.push_back({.name = "partition=inference", .partition = "inference"});
  start();
  log("n1", off_bus);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("not in the inventory"));
}

TEST_F(Authority, RejectedForAQueuedNodeKeepsItsFault) {
  settings.policy.limits.fleet.out_of_service = {0, false};
  start();
  log("n1", off_bus);
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  must(send(event::Reject{1, alice}));
  EXPECT_THAT(waits_for(), HasSubstr("room"));
}

TEST_F(Authority, ForAnActionTooLightToWorkProvesNothing) {
  settings.policy.mode = Mode::approve;
  settings.executors[Action::restart_service] = 1min;
  start();
  log("n1", off_bus);
  must(send(event::Approve{1, alice, Action::restart_service}));
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled", "restart-service failed", "reboot awaiting-approval"));
}

TEST_F(Migration, OfAPartToAnotherNodeBringsItsFailedRepairsAlong) {
  const std::string on_the_part = "NVRM: GPU at PCI:0000:5d:00: GPU-1\nNVRM: GPU Board Serial Number: 42\n" + off_bus;
  start();
  machines["n1"].survives = on_the_part;
  log("n1", on_the_part);
  pass(10min);
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  start();
  log("n2", on_the_part);
  EXPECT_THAT(tickets.at(2).tried, ElementsAre(Action::reboot, Action::power_cycle));
  log("n1", off_bus);
  EXPECT_EQ(outcomes().back(), "reboot waiting") << "its new part starts afresh";
}

}  // namespace
}  // namespace gpumend
