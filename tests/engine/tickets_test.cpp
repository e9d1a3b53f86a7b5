// A ticket clears its machine as a power cycle would, and says when a technician may touch it.

#include "engine/rig.h"

namespace gpumend {
namespace {

// With no executor, every ladder is just its ticket.
class Ticketing : public Rig {
 protected:
  Ticketing() {
    settings.executors.clear();
    settings.policy.idle_tests.every.reset();
  }

  const Ticket& ticket() { return tickets.at(1); }
  void share_a_host() {
    for (const char* node : {"n1", "n2"}) placed(node).hypervisor = node_named("h1");
  }
  void migrate_n1_while_a_release_of_n2_is_in_doubt() {
    share_a_host();
    placed("s1").spare = true;
    settings.executors = {{Action::migrate, 20min}};
    start();
    machines["n2"].status.reachable = false;
    must(send(event::ChooseRepair{node_named("n2"), Action::validate, alice}));
    pass(20min);
    stored.nodes.at(node_named("n2")).releases_in_doubt.push_back(now);
    start();
    must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
    pass(5min);
  }
  void list_a_gpu(const std::string& serial) {
    const Part gpu{{.kind = ComponentKind::gpu, .pci = PciAddress{0, 0x5d}, .serial = serial}, "H100"};
    machines["n1"].health = {.checks = {{.name = "gpus",
                                         .outcome = CheckOutcome::pass,
                                         .kind = CheckKind::passive,
                                         .covers = {ComponentKind::gpu},
                                         .parts = std::vector{gpu}}}};
  }
  std::string history_of(const std::string& serial) {
    std::string text;
    for (const HistoryEntry& entry : history) text += entry.serial == serial ? entry.text + "\n" : "";
    return text;
  }
};

TEST_F(Ticketing, AnIdleMachineIsFreeAtOnceWithNoApproval) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  EXPECT_TRUE(ticket().free_to_touch);
  EXPECT_THAT(ticket().instructions, testing::StartsWith("The machine is free to touch"));
  EXPECT_THAT(repairs, IsEmpty());
}

TEST_F(Ticketing, WithNoSchedulerItClaimsNeitherACordonNorThatNoJobRuns) {
  machines["n1"].status.scheduled = false;
  start();
  log("n1", off_bus);
  EXPECT_THAT(ticket().notice, HasSubstr("once you have checked that nobody uses it"));
}

TEST_F(Ticketing, AJobIsWarnedAndWaitedForAndThenEvicted) {
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(4min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(ticket().instructions, testing::StartsWith("Do not turn it off"));
  EXPECT_THAT(machines["n1"].told, HasSubstr("will be requeued"));
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  start();
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict"));
  EXPECT_TRUE(ticket().free_to_touch);
  EXPECT_THAT(ticket().instructions, Not(HasSubstr("Do not turn it off")));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("Ticket 1 can begin"));
  EXPECT_THAT(outcomes(), ElementsAre("ticket succeeded"));
}

TEST_F(Ticketing, TheEvictionNeedsTheAuthorityThatTheTicketDoesNot) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(5h);
  EXPECT_EQ(ticket().state, TicketState::open);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("still needs approval to evict"));
  must(send(event::Approve{1, alice}));
  pass(4min);
  EXPECT_THAT(calls(), ElementsAre("cordon")) << "the wait runs from the approval";
  pass(2min);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, AfterARejectionTheJobRunsOnUntilAPersonOrdersTheTicketAgain) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", off_bus);
  must(send(event::Reject{1, alice}));
  pass(5h);
  EXPECT_THAT(outcomes(), ElementsAre("ticket cancelled"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("still waits for job 7 (bob) to end"));
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(6min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict"));
  EXPECT_EQ(tickets.size(), 1);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, AJobThatEndsByItselfWithdrawsTheQuestion) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", off_bus);
  machines["n1"].status.jobs.clear();
  pass(1min);
  EXPECT_THAT(outcomes(), ElementsAre("ticket cancelled"));
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, NothingIsEvictedUnderAPauseOrAPolicyThatNeverEvicts) {
  placed("n1");
  placed("n2").partition = "inference";
  settings.overrides.push_back({.name = "partition=inference", .partition = "inference", .policy = settings.policy});
  settings.overrides[0].policy.wait_for_idle.deadline.reset();
  start();
  for (const char* node : {"n1", "n2"}) {
    run_job(node);
    log(node, off_bus);
  }
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, 1h, alice}));
  pass(59min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(3h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
}

TEST_F(Ticketing, AnOrderedTicketAsksAgainIfTheJobTurnsOutToBeLarge) {
  start();
  run_job("n1", 1024, 10h);
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(3h);
  EXPECT_THAT(outcomes(), ElementsAre("ticket awaiting-approval"));
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Ticketing, WorkThatUsesNoGpuIsEvictedToo) {
  start();
  machines["n1"].status.bystanders = {"pod web/front"};
  log("n1", off_bus);
  EXPECT_FALSE(ticket().free_to_touch);
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict"));
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, TheHostsOtherMachinesAreClearedOnTheirOwnTermsAndStayOutUntilItIsDone) {
  share_a_host();
  start();
  run_job("n2");
  log("n1", off_bus);
  pass(110min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon")) << "its job is sound, and gets the whole deadline";
  EXPECT_TRUE(machines["n2"].asked_to_checkpoint);
  EXPECT_THAT(machines["n2"].told, Not(HasSubstr("may be wrong")));
  EXPECT_FALSE(ticket().free_to_touch);
  pass(15min);
  EXPECT_TRUE(ticket().free_to_touch);
  for (const char* node : {"n1", "n2"}) reboot(node);
  pass(1h);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "evict"));
  EXPECT_THAT(waits_for("n2"), HasSubstr("ticket 1"));
  must(send(event::FinishTicket{1, alice}));
  pass(10min);
  EXPECT_EQ(state("n1"), NodeState::in_service);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "evict", "uncordon"));
}

TEST_F(Ticketing, ANeighboursStricterPolicyDecides) {
  share_a_host();
  placed("n2").partition = "inference";
  settings.overrides.push_back({.name = "partition=inference", .partition = "inference"});
  start();
  run_job("n2");
  log("n1", off_bus);
  pass(3h);
  EXPECT_THAT(outcomes(), ElementsAre("ticket awaiting-approval"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
}

TEST_F(Ticketing, TheTechnicianIsStoppedIfANeighbourIsPutBackToWork) {
  share_a_host();
  start();
  log("n1", off_bus);
  pass(1min);
  EXPECT_TRUE(ticket().free_to_touch);
  machines["n2"].status.cordoned = false;
  pass(1min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("Ticket 1 must wait"));
}

TEST_F(Ticketing, OrderingTheTicketAgainClearsANeighbourThatHasTakenAJob) {
  share_a_host();
  start();
  log("n1", off_bus);
  pass(1min);
  machines["n2"].status.cordoned = false;
  run_job("n2");
  pass(1min);
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(48h);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "cordon", "evict"));
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, TheTechnicianIsStoppedIfTheTicketsOwnNodeIsPutBackToWork) {
  start();
  log("n1", off_bus);
  pass(1min);
  machines["n1"].status.cordoned = false;
  pass(1min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(ticket().instructions, testing::StartsWith("Do not turn it off"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("no longer free to touch"));
}

TEST_F(Ticketing, ANodeThatWasMigratedCountsAsAGuestOfItsNewHost) {
  placed("n1").hypervisor = node_named("h1");
  placed("n2").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(20min);
  run_job("n1");
  start();
  log("n2", off_bus);
  pass(1min);
  EXPECT_FALSE(tickets.at(2).free_to_touch);
  EXPECT_TRUE(machines["n1"].status.cordoned);
}

TEST_F(Ticketing, AHostIsNotFreeWhileTheReleaseOfOneOfItsNodesMayStillArrive) {
  migrate_n1_while_a_release_of_n2_is_in_doubt();
  EXPECT_FALSE(ticket().free_to_touch);
  pass(10min);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, AHostIsNotFreeWhenANewFaultCutsShortAReleaseThatHasArrived) {
  migrate_n1_while_a_release_of_n2_is_in_doubt();
  machines["n2"].status = {};
  run_job("n2");
  log("n2", off_bus);
  EXPECT_THAT(story(HistoryKind::page), Not(HasSubstr("free to touch")));
}

TEST_F(Ticketing, TwoMachinesOfOneHostEachGetTheirTicket) {
  share_a_host();
  start();
  log("n1", off_bus);
  log("n2", off_bus);
  pass(2min);
  ASSERT_EQ(tickets.size(), 2);
  EXPECT_TRUE(tickets.at(1).free_to_touch && tickets.at(2).free_to_touch);
}

TEST_F(Ticketing, NoMachineIsSwitchedWhileATechnicianMayBeAtWork) {
  share_a_host();
  settings.executors = {{Action::power_cycle, 20min}};
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  log("n2", off_bus);
  pass(1h);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  for (const char* node : {"n1", "n2"}) {
    const auto order = send(event::ChooseRepair{node_named(node), Action::power_cycle, {"alice", "now"}, true});
    ASSERT_FALSE(order);
    EXPECT_THAT(order.error().message, HasSubstr("a technician may have their hands in it"));
  }
  EXPECT_FALSE(send(event::ChooseRepair{node_named("n1"), Action::power_cycle, alice, false, {.ticket = 2}}));
  EXPECT_EQ(ticket().state, TicketState::open);
  must(send(event::ChooseRepair{node_named("n1"), Action::power_cycle, alice, false, {.ticket = 1}}));
  EXPECT_EQ(ticket().state, TicketState::cancelled);
}

TEST_F(Ticketing, TheTicketOfAHostThatANodeHasLeftNamesThoseThatRemainAndKeepsItsPowerOn) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::power_cycle, 20min}, {Action::migrate, 20min}};
  start();
  run_job("n2");
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(20min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(ticket().notice, HasSubstr("still runs n2"));
  EXPECT_FALSE(send(event::ChooseRepair{node_named("n2"), Action::power_cycle, alice}));
}

TEST_F(Ticketing, AHostIsNotCalledFreeOnAnOldReadOfItsOtherNodes) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  machines["n1"].obeys = false;
  start();
  must(send(event::Retire{node_named("n2"), {"alice", "no longer needed"}}));
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(2min);
  scheduler_error = "it timed out";
  pass(5min);
  reboot("n1");
  pass(1min);
  EXPECT_FALSE(ticket().free_to_touch);
  scheduler_error.clear();
  pass(20min);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, AHostIsNotCalledFreeByAControllerThatHasYetToSeeItsOtherNodes) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  machines["n1"].obeys = false;
  start();
  run_job("n2");
  must(send(event::Retire{node_named("n2"), {"alice", "no longer needed"}}));
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(2min);
  scheduler_error = "it timed out";
  start();
  reboot("n1");
  pass(1min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_FALSE(ticket().technician_called);
  scheduler_error.clear();
  machines["n2"].status.jobs.clear();
  pass(10min);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, ThoseThatRemainOnAQuarantinedHostAreClearedAndStayOutUntilItIsDone) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  start();
  run_job("n2");
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(5h);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  EXPECT_FALSE(ticket().technician_called);
  EXPECT_FALSE(send(event::FinishTicket{1, alice}));
  machines["n2"].status.jobs.clear();
  pass(2min);
  EXPECT_TRUE(ticket().free_to_touch);
  EXPECT_TRUE(ticket().technician_called);
  EXPECT_THAT(ticket().instructions, Not(HasSubstr("Do not turn it off")));
  start();
  reboot("n2");
  pass(5h);
  EXPECT_THAT(story(HistoryKind::page), Not(HasSubstr("must wait")));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  must(send(event::FinishTicket{1, alice}));
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "uncordon"));
}

TEST_F(Ticketing, AQuarantinedHostsJobsAreEvictedOnAPersonsOrderAndItsTechnicianIsStoppedIfWorkReturns) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  start();
  run_job("n2");
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(1h);
  must(send(event::ChooseRepair{node_named("n2"), Action::ticket, alice}));
  pass(3h);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "evict"));
  EXPECT_TRUE(ticket().free_to_touch);
  machines["n2"].status = {};
  pass(2min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("Ticket 1 must wait"));
}

TEST_F(Ticketing, ANeighbourReturnsOnlyOnceTheWorkOnItsHostHasPassedValidation) {
  share_a_host();
  start();
  log("n1", off_bus);
  pass(10min);
  for (const char* node : {"n1", "n2"}) reboot(node);
  machines["n1"].answers = false;
  must(send(event::FinishTicket{1, alice}));
  pass(15min);
  EXPECT_THAT(waits_for("n2"), HasSubstr("n1 to pass validation"));
  log("n1", off_bus);
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, ANewBootDoesNotConfirmAMigrationWhoseCommandFailed) {
  share_a_host();
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  outcome = ActionOutcome::failed;
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(1h);
  EXPECT_THAT(story(), Not(HasSubstr("now runs on s1")));
  EXPECT_THAT(repairs.at(1).outcome, HasSubstr("may be on its old host"));
  EXPECT_EQ(ticket().host, node_named("s1"));
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Ticketing, WorkThatWasAskedForCanBeReportedDoneInTheModeObserve) {
  start();
  run_job("n1");
  log("n1", off_bus);
  settings.policy.mode = Mode::observe;
  start();
  pass(1h);
  EXPECT_FALSE(send(event::FinishTicket{1, alice}));
  machines["n1"].status.jobs.clear();
  pass(2min);
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  pass(10min);
  EXPECT_EQ(ticket().state, TicketState::done);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Ticketing, AHostThatIsANodeItselfIsClearedLikeAnyNeighbour) {
  placed("n1").hypervisor = node_named("n2");
  placed("n2");
  start();
  run_job("n2");
  log("n1", off_bus);
  pass(1h);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  pass(2h);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, TheJobsOfAHostThatIsANodeItselfCountAgainstItsPowerCycle) {
  placed("n1").hypervisor = node_named("n2");
  placed("n2");
  settings.executors = {{Action::power_cycle, 20min}};
  start();
  run_job("n2", 1024, 10h);
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("power-cycle awaiting-approval"));
}

TEST_F(Ticketing, AHostsTicketFollowsTheJobsOfItsRetiredNode) {
  share_a_host();
  start();
  run_job("n1");
  log("n1", off_bus);
  must(send(event::Retire{node_named("n1"), {"alice", "no longer needed"}}));
  pass(1min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_THAT(ticket().notice, Not(HasSubstr("gpumend repair n1")));
  machines["n1"].status.jobs.clear();
  pass(1min);
  EXPECT_TRUE(ticket().free_to_touch);
}

TEST_F(Ticketing, AQuarantinedHostWithAGuestThatHasNoAgentIsLeftToPeopleAndCanBeDone) {
  for (const char* node : {"n1", "stranger"}) placed(node).hypervisor = node_named("h1");
  placed("s1").spare = true;
  settings.executors = {{Action::migrate, 20min}};
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::migrate, alice, false, {"wipe n1"}}));
  pass(20min);
  EXPECT_FALSE(ticket().free_to_touch);
  EXPECT_TRUE(ticket().technician_called);
  EXPECT_THAT(ticket().notice, HasSubstr("stranger, which gpumend cannot cordon"));
  EXPECT_TRUE(send(event::FinishTicket{1, alice}));
}

TEST_F(Ticketing, DoneIsRefusedWhileAJobRunsAndATrackersWordWaitsForTheTests) {
  settings.policy.wait_for_idle.deadline.reset();
  machines["n1"].health = {.has_tests = true};
  machines["n1"].tests = {{.name = "cpu", .outcome = CheckOutcome::pass, .kind = CheckKind::test}};
  start();
  run_job("n1");
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  const auto done = send(event::FinishTicket{1, alice});
  ASSERT_FALSE(done);
  EXPECT_THAT(done.error().message, HasSubstr("job 7 (bob)"));

  must(send(event::FinishTicket{1, {"tracker:jira", ""}, true}));
  pass(1h);
  EXPECT_EQ(ticket().validation, TestState::running);
  machines["n1"].status.jobs.clear();
  pass(10min);
  EXPECT_EQ(ticket().validation, TestState::passed);
  EXPECT_THAT(story(), Not(HasSubstr("not load-tested")));
}

TEST_F(Ticketing, TheSerialNumberComesFromTheChecksWhenTheLogHasNone) {
  list_a_gpu("1652");
  start();
  log("n1", off_bus);
  EXPECT_EQ(ticket().component.serial, "1652");
  EXPECT_EQ(faults.at(0).serial, "1652");
  EXPECT_THAT(history_of("1652"), HasSubstr("[gpu-off-bus]"));
}

TEST_F(Ticketing, AFaultAtStartUpIsChargedToThePartThatIsThereNow) {
  settings.executors = {{Action::reboot, 20min}};
  settings.policy.mode = Mode::approve;
  list_a_gpu("old");
  start();
  ++machines["n1"].boot;
  list_a_gpu("new");
  log("n1", off_bus);
  EXPECT_THAT(history_of("old"), Not(HasSubstr("gpu-off-bus")));
  EXPECT_THAT(history_of("new"), HasSubstr("[gpu-off-bus]"));
}

}  // namespace
}  // namespace gpumend
