#include "engine/rig.h"

namespace gpumend {
namespace {

using Validating = Rig;

TEST_F(Validating, ClimbsWhenTheFaultReturnsLateInTheSoak) {
  start();
  log("n1", off_bus);
  pass(5min);
  log("n1", "NVRM: GPU 0000:5d:00.0: RmInitAdapter failed! (0x24:0x72:1568)");
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle", "uncordon"));
}

TEST_F(Validating, DoesNotCountAnUnrelatedFaultAgainstTheRung) {
  start();
  log("n1", off_bus);
  pass(3min);
  log("n1", gsp_timeout);
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "reboot succeeded"));
}

TEST_F(Validating, ClimbsWhenAScriptFailsThatThePolicyNames) {
  settings.policy.validation.checks = {"gpu-count"};
  start();
  machines["n1"].checks = {{"gpu-count", CheckOutcome::fail, "7 of 8"}};
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle failed"));
  EXPECT_THAT(repairs.at(1).outcome, HasSubstr("7 of 8"));
}

TEST_F(Validating, PagesAndNeitherPassesNorClimbsWhenARequiredCheckCannotRun) {
  settings.policy.validation.checks = {"gpu-count"};
  start();
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("no check named gpu-count"));
  machines["n1"].checks = {{"gpu-count", CheckOutcome::unknown, "hung"}};
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  machines["n1"].checks = {{"gpu-count", CheckOutcome::pass, ""}};
  pass(15min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Validating, DoesNotTakeSilenceOrAnUnreadableLogForQuiet) {
  start();
  log("n1", off_bus);
  log("n2", gsp_timeout);
  pass(2min);
  machines["n1"].up = false;
  machines["n2"].log_problem = "permission denied";
  pass(1h);
  EXPECT_EQ(state("n1"), NodeState::validating);
  EXPECT_EQ(state("n2"), NodeState::validating);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("still waits for the agent"));
}

TEST_F(Validating, SoaksAgainAfterAGap) {
  start();
  log("n1", off_bus);
  pass(5min);
  Batch gap = batch_of("n1", "x");
  gap.lost = 40;
  heartbeat("n1", gap);
  pass(4min);
  EXPECT_EQ(state(), NodeState::validating);
  EXPECT_THAT(story(HistoryKind::gap), HasSubstr("40 records"));
}

TEST_F(Validating, IsStillNeededWhenSomeoneElseReboots) {
  start();
  log("n1", off_bus);
  reboot("n1");
  EXPECT_EQ(state(), NodeState::validating);
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Validating, FollowsAFaultThatTheDriverWithdraws) {
  start();
  log("n1", xid(154, "GPU recovery action changed from 0x0 (a) to 0x1 (b)"));
  log("n1", xid(154, "GPU recovery action changed from 0x1 (b) to 0x0 (a)"));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Validating, WaitsForTheSchedulerToReachTheNode) {
  start();
  machines["n1"].status.reachable = false;
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(waits_for(), HasSubstr("reach it"));
  machines["n1"].status.reachable = true;
  pass(1min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Validating, ReopensATicketUntilTheWorkIsProven) {
  settings.executors.clear();
  start();
  log("n1", off_bus);
  for (int i = 0; i < 3; ++i) {
    must(send(event::FinishTicket{1, alice}));
    pass(10min);
    EXPECT_EQ(tickets.at(1).state, TicketState::open) << "the node was never restarted";
  }
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  pass(10min);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_EQ(tickets.size(), 1U);
  EXPECT_EQ(tickets.at(1).state, TicketState::done);
}

TEST_F(Validating, IsNotFooledByAMute) {
  start();
  log("n1", off_bus);
  pass(3min);
  must(send(event::MuteSignature{"gpu-off-bus", 2h, alice}));
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_EQ(repairs.at(1).state, RepairState::failed);
}

TEST_F(Validating, BelievesABootThatGoesOnReportingOverALateMessageFromAnother) {
  start();
  must(send(event::Report{node_named("n1"), {.boot = "never seen before"}}));
  pass(5min);
  log("n1", off_bus);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

using Crash = Rig;

TEST_F(Crash, AtAnyMomentRebootsOnceAndFinishes) {
  start();
  run_job("n1");
  log("n1", off_bus);
  for (int i = 0; i < 100; ++i) {
    start();
    pass(11s);
  }
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
}

TEST_F(Crash, BeforeTheActionAnsweredLooksAtTheBootId) {
  start();
  outcome.reset();
  log("n1", off_bus);
  pass(1min);
  now += 3h;
  start();
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Crash, BeforeTheActionStartedNeitherRepeatsItNorClimbs) {
  start();
  outcome.reset();
  machines["n1"].obeys = false;
  log("n1", off_bus);
  pass(1min);
  start();
  pass(2h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled", "reboot awaiting-approval"));
}

TEST_F(Crash, DoesNotRebootANodeThatWasRestartedMeanwhile) {
  start();
  log("n1", off_bus);
  now += 1h;
  ++machines["n1"].boot;
  start();
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

}  // namespace
}  // namespace gpumend
