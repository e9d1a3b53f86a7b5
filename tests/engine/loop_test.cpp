#include "engine/rig.h"

namespace gpumend {
namespace {

using Loop = Rig;

TEST_F(Loop, TakesAFaultyNodeThroughEveryStateAndBack) {
  start();
  log("n1", off_bus);
  EXPECT_EQ(state(), NodeState::draining);
  pass(59s);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(1min);
  EXPECT_EQ(state(), NodeState::validating);
  pass(4min);
  EXPECT_EQ(state(), NodeState::validating);
  pass(2min);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded"));
}

TEST_F(Loop, NeverTakesANodeOutForAProgramAnUnknownSignalOrABrokenMonitor) {
  start();
  log("n1", xid(13) + xid(31) + xid(43) + xid(45));
  log("n2", xid(999));
  machines["n3"].log_problem = "permission denied";
  machines["n4"].up = false;
  Batch newer = batch_of("n5", off_bus);
  newer.signals.front().signature = "from-a-newer-agent";
  heartbeat("n5", newer);
  pass(1h);
  for (const auto& [name, machine] : machines) EXPECT_THAT(machine.calls, IsEmpty()) << name;
  EXPECT_THAT(story(HistoryKind::page), testing::AllOf(HasSubstr("999"), HasSubstr("permission denied")));
}

TEST_F(Loop, WritesNothingForAHeartbeatOrALookThatChangesNothing) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  now += 1min;
  for (const char* node : {"n1", "n2"}) {
    EXPECT_FALSE(must(engine->step(event::Report{node_named(node), {.boot = "1"}}, now)).writes());
  }
}

TEST_F(Loop, KeepsAStormOutOfTheHistory) {
  start();
  const std::size_t before = history.size();
  for (int i = 0; i < 200; ++i) log("n1", xid(13));
  EXPECT_EQ(history.size() - before, 2U);
}

TEST_F(Loop, CountsARepeatedBatchOnce) {
  start();
  const Batch batch = batch_of("n1", xid(74, "NVLink: fatal error detected on link 1(0x10, 0x0, 0x0, 0x0, 0x0)"));
  for (int i = 0; i < 5; ++i) heartbeat("n1", batch);
  EXPECT_EQ(engine->find(node_named("n1"))->signals.all().front().count, 1U);
}

TEST_F(Loop, ValidatesButDoesNotRebootForALateReportFromAnEarlierBoot) {
  start();
  const Batch old = batch_of("n1", off_bus);
  reboot("n1");
  heartbeat("n1", old);
  must(send(event::Report{node_named("n1"), {.boot = "1"}}));
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
  EXPECT_THAT(story(), HasSubstr("In an earlier boot"));
  EXPECT_EQ(engine->find(node_named("n1"))->log.boot, "2");
}

TEST_F(Loop, OnlyRecordsInModeObserveAndActsOnceTheModeChanges) {
  settings.policy.mode = Mode::observe;
  start();
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(HistoryKind::recommendation), HasSubstr("Would cordon"));
  settings.policy.mode = Mode::approve;
  start();
  EXPECT_EQ(state(), NodeState::cordoned);
}

TEST_F(Loop, FreezesAnOpenIncidentWhenTheModeBecomesObserve) {
  start();
  log("n1", off_bus);
  settings.policy.mode = Mode::observe;
  start();
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

using Waiting = Rig;

TEST_F(Waiting, EvictsAtTheDeadlineAndNotBefore) {
  start();
  run_job("n1");
  log("n1", gsp_timeout);
  pass(2h - 1ms);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(waits_for(), HasSubstr("job 7 (bob)"));
  pass(1ms);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot"));
}

TEST_F(Waiting, EndsAsSoonAsTheJobDoes) {
  start();
  run_job("n1");
  log("n1", gsp_timeout);
  pass(10min);
  machines["n1"].status.jobs.clear();
  pass(31s);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
}

TEST_F(Waiting, LastsOnlyTheGracePeriodForAJobThatIsLost) {
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(5min - 1ms);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(1ms);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot"));
}

TEST_F(Waiting, ForEverWinsEvenOverALostJob) {
  settings.policy.wait_for_idle.deadline.reset();
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(9h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("still waits for job 7"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("64 GPU-hours"));
}

TEST_F(Waiting, LetsADegradedNodeFinishItsJobUntilAWorseFaultComes) {
  start();
  run_job("n1");
  log("n1", xid(63));
  pass(5h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  log("n1", xid(48));
  pass(4min);
  EXPECT_THAT(calls(), ElementsAre("cordon")) << "the grace period runs from the worse fault";
  pass(2min);
  EXPECT_THAT(calls(), testing::Contains("evict"));
}

TEST_F(Waiting, OfOneNodeDelaysNoOthersDeadline) {
  settings.policy.limits.fleet.concurrent_repairs = {1, false};
  start();
  for (const char* node : {"n1", "n2"}) run_job(node);
  log("n1", xid(63));
  log("n2", off_bus);
  pass(5min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "evict", "reboot"));
}

TEST_F(Waiting, GoesByTheControllersClockWhateverTheNodesSays) {
  start();
  for (const char* node : {"n1", "n2"}) run_job(node);
  log("n1", "[Thu Jan  1 00:00:00 1970] " + off_bus);
  log("n2", "[Mon Jan  1 00:00:00 2035] " + off_bus);
  pass(5min - 1ms);
  EXPECT_EQ(calls("n1").size() + calls("n2").size(), 2U);
  pass(1ms);
  EXPECT_EQ(calls("n1").size() + calls("n2").size(), 6U);
}

using Ladder = Rig;

TEST_F(Ladder, IsClimbedOnceAndEndsInATicket) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  machines["n1"].survives = gsp_timeout;
  log("n1", gsp_timeout);
  pass(5h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "gpu-reset", "reboot", "power-cycle"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
  EXPECT_THAT(tickets.at(1).tried, ElementsAre(Action::gpu_reset, Action::reboot, Action::power_cycle));
}

TEST_F(Ladder, StopsForConsentBeforeLosingData) {
  settings.executors = {{Action::reprovision, 1h}};
  start();
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reprovision awaiting-approval"));
  settings.policy.consent["gpu-off-bus"].data_loss = true;
  start();
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reprovision succeeded"));
}

TEST_F(Ladder, ClimbsWithoutTheAgentWhenTheNodeNeverComesBack) {
  start();
  log("n1", off_bus);
  machines["n1"].up = false;
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle failed"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Ladder, BelievesTheBootIdAndNotTheExecutor) {
  start();
  machines["n1"].obeys = false;
  log("n1", off_bus);
  pass(22min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle running"));

  outcome = ActionOutcome::failed;
  log("n2", off_bus);
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Ladder, DoesNotClimbForAnActionThatNeverStarted) {
  start();
  outcome = ActionOutcome::not_issued;
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled", "reboot awaiting-approval"));
}

TEST_F(Ladder, ClimbsForARecurrenceAfterTheCooldownButCordonsAtOnce) {
  start();
  log("n1", off_bus);
  pass(10min);
  log("n1", off_bus);
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon", "cordon"));
  EXPECT_THAT(waits_for(), HasSubstr("cooldown"));
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "power-cycle succeeded"));
}

TEST_F(Ladder, StartsOverOnceTheRecurrenceWindowHasPassed) {
  settings.policy.recurrence_window = 2h;
  start();
  log("n1", off_bus);
  pass(3h);
  log("n1", off_bus);
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "reboot succeeded"));
}

TEST_F(Ladder, ChangesAWaitingRepairForAWorseFault) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  log("n1", xid(119));
  log("n1", off_bus);
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded")) << "it is upgraded in place";
}

using Limits = Rig;

TEST_F(Limits, KeepFaultyNodesInServicePastTheBudgetAndTakeThemInTurn) {
  settings.policy.limits.fleet.out_of_service = {10, true};
  settings.policy.breaker.min_nodes = 9;
  start();
  log("n3", off_bus);
  log("n2", gsp_timeout);
  log("n1", xid(48));
  EXPECT_THAT(calls("n2"), IsEmpty());
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("out_of_service allows 1 node"));
  pass(7min);
  EXPECT_EQ(state("n3"), NodeState::in_service);
  EXPECT_NE(state("n2"), NodeState::in_service);
  EXPECT_THAT(calls("n1"), IsEmpty());
}

TEST_F(Limits, NeverBlockTheRepairOfANodeThatIsOutAlready) {
  start();
  log("n1", off_bus);
  settings.policy.limits.fleet.out_of_service = {0, false};
  start();
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Limits, HoldRepairsToTheirNumber) {
  settings.policy.limits.fleet.concurrent_repairs = {1, false};
  start();
  machines["n1"].obeys = false;
  log("n1", off_bus);
  log("n2", gsp_timeout);
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  reboot("n1");
  pass(1min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "reboot"));
}

}  // namespace
}  // namespace gpumend
