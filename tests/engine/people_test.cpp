#include "engine/rig.h"

namespace gpumend {
namespace {

class AnApproval : public Rig {
 protected:
  void SetUp() override {
    settings.policy.mode = Mode::approve;
    start();
    run_job("n1");
    log("n1", off_bus);
  }
};

TEST_F(AnApproval, IsAwaitedBeforeAnyJobIsTouched) {
  pass(5h);
  EXPECT_EQ(state(), NodeState::cordoned);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  must(send(event::Approve{1, alice}));
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
  EXPECT_THAT(story(), HasSubstr("on the authority of alice"));
}

TEST_F(AnApproval, IsNotNeededWithConsent) {
  settings.policy.consent["gpu-gsp-timeout"].unattended = true;
  start();
  log("n2", gsp_timeout);
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot succeeded"));
}

TEST_F(AnApproval, CoversOneRungOnly) {
  machines["n1"].survives = off_bus;
  must(send(event::Approve{1, alice}));
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle awaiting-approval"));
}

TEST_F(AnApproval, ThatIsStaleOrUnknownIsRefused) {
  EXPECT_EQ(send(event::Approve{9, alice}).error().kind, Refusal::Kind::not_found);
  reboot("n1");
  EXPECT_EQ(send(event::Approve{1, alice}).error().kind, Refusal::Kind::conflict);
}

TEST_F(AnApproval, RejectedLeavesTheNodeCordonedUntilAPersonChooses) {
  must(send(event::Reject{1, alice}));
  log("n1", off_bus);
  settings.policy.mode = Mode::automatic;
  start();
  pass(5h);
  EXPECT_EQ(state(), NodeState::cordoned);
  EXPECT_THAT(error_of(send(event::ChooseRepair{node_named("n1"), Action::gpu_reset, alice})),
              HasSubstr("not configured"));
  must(send(event::ChooseRepair{node_named("n1"), Action::power_cycle, alice}));
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "power-cycle", "uncordon"));
}

TEST_F(AnApproval, IsSkippedByAReleaseThatValidatesFirst) {
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(4min);
  EXPECT_EQ(state(), NodeState::validating);
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(AnApproval, IsSkippedByAForcedReleaseThatIsRecorded) {
  machines["n1"].up = false;
  must(send(event::Release{node_named("n1"), true, {"alice", "bad rule"}}));
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_THAT(story(), HasSubstr("alice: Released without validation, as an override: bad rule"));
}

TEST_F(AnApproval, IsAskedAgainWhenSomeoneElseThenTakesTheNode) {
  must(send(event::Approve{1, alice}));
  machines["n1"].status.reason = "flashing firmware";
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
}

using Ownership = Rig;

TEST_F(Ownership, LeavesAPersonsCordonAndAsksBeforeRebootingUnderThem) {
  start();
  machines["n1"].status = {.cordoned = true, .reason = "gpumend: looking into it"};
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), IsEmpty());
  must(send(event::Approve{1, alice}));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("reboot"));
  EXPECT_THAT(story(), HasSubstr("stays cordoned by someone else"));
}

TEST_F(Ownership, PassesToAPersonWhoChangesTheReasonDuringValidation) {
  start();
  log("n1", off_bus);
  pass(3min);
  machines["n1"].status.reason = "keep it out";
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
}

TEST_F(Ownership, IsTakenWhenAPersonLiftsTheirCordonFromAFaultyNode) {
  start();
  machines["n1"].status = {.cordoned = true, .reason = "mine"};
  log("n1", off_bus);
  machines["n1"].status = {};
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Ownership, RespectsAPersonWhoLiftsOurCordon) {
  start();
  log("n1", off_bus);
  machines["n1"].status = {};
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(), HasSubstr("stands as an override"));
}

TEST_F(Ownership, CordonsAgainIfTheRebootLostTheCordon) {
  start();
  machines["n1"].obeys = false;
  log("n1", off_bus);
  pass(2min);
  machines["n1"].status = {};
  reboot("n1");
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "cordon"));
}

TEST_F(Ownership, WritesNothingWhileTheSchedulerCannotBeRead) {
  start();
  log("n1", off_bus);
  scheduler_error = "timed out";
  log("n2", gsp_timeout);
  pass(1h);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon"));
  EXPECT_THAT(calls("n2"), IsEmpty());
  EXPECT_THAT(waits_for("n2"), HasSubstr("timed out"));
  scheduler_error.clear();
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "reboot", "uncordon"));
}

using Muting = Rig;

TEST_F(Muting, IgnoresASignatureUntilItExpiresAndReplaysNothing) {
  start();
  must(send(event::MuteSignature{"gpu-off-bus", 2h, alice}));
  log("n1", off_bus);
  pass(3h);
  start();
  EXPECT_THAT(calls(), IsEmpty());
  log("n1", off_bus);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Muting, CoversWhatWasOnlyObservedWhenTheModeChanges) {
  settings.policy.mode = Mode::observe;
  start();
  log("n1", off_bus);
  must(send(event::MuteSignature{"gpu-off-bus", 2h, alice}));
  settings.policy.mode = Mode::automatic;
  start();
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(Muting, HoldsARepairThatWasAboutToStart) {
  start();
  log("n1", off_bus);
  must(send(event::MuteSignature{"gpu-off-bus", 2h, alice}));
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(error_of(send(event::MuteSignature{"gpu-of-bus", 2h, alice})), HasSubstr("did you mean 'gpu-off-bus'"));
}

TEST_F(Muting, CoversAFaultsVictimsButNoOtherFaultOnItsGpu) {
  start();
  must(send(event::MuteSignature{"gpu-gsp-timeout", 2h, alice}));
  log("n1", xid(119));
  log("n1", xid(74, "x", "1a") + xid(154, "GPU recovery action changed from 0x0 (a) to 0x1 (b)"));
  log("n2", xid(119) + xid(48));
  EXPECT_THAT(calls("n1"), IsEmpty());
  EXPECT_THAT(machines["n2"].status.reason, HasSubstr("gpu-ecc-uncorrectable"));
}

class Enrolment : public Rig {
 protected:
  void enrol_after_a_fault(std::vector<CheckResult> checks) {
    start();
    machines["old"].checks = std::move(checks);
    const Batch before = batch_of("old", off_bus);
    enrol("old");
    heartbeat("old", before);
    pass(2h);
  }
  std::string enrol_again(const std::string& boot) { return error_of(send(event::Enrol{node_named("n1"), {boot, 5}})); }
};

TEST_F(Enrolment, LetsALiveCheckDismissAnOldFault) {
  enrol_after_a_fault({{"gpu-count", CheckOutcome::pass, ""}});
  EXPECT_THAT(calls("old"), IsEmpty());
  EXPECT_THAT(outcomes(), IsEmpty());
}

TEST_F(Enrolment, AsksAPersonAboutAnOldFaultWhenThereIsNoCheck) {
  enrol_after_a_fault({});
  EXPECT_THAT(calls("old"), IsEmpty());
  EXPECT_EQ(state("old"), NodeState::in_service);
  must(send(event::Approve{1, alice}));
  pass(10min);
  EXPECT_THAT(calls("old"), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Enrolment, KeepsAnOldFaultThatWasOnlyObservedForWhenTheModeChanges) {
  settings.policy.mode = Mode::observe;
  enrol_after_a_fault({});
  settings.policy.mode = Mode::automatic;
  start();
  pass(1min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
}

TEST_F(Enrolment, CordonsButStillAsksWhenTheLiveCheckFails) {
  enrol_after_a_fault({{"gpu-count", CheckOutcome::fail, "7 of 8"}});
  EXPECT_THAT(calls("old"), ElementsAre("cordon"));
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
}

TEST_F(Enrolment, DoesNotHideANewFaultBehindTheQuestion) {
  enrol_after_a_fault({});
  log("old", off_bus);
  pass(10min);
  EXPECT_THAT(calls("old"), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Enrolment, CannotTakeOverANodeExceptOnceForEachRepair) {
  start();
  EXPECT_THAT(enrol_again("2"), HasSubstr("already enrolled"));
  machines["n1"].obeys = false;
  log("n1", off_bus);
  pass(2min);
  EXPECT_EQ(enrol_again("2"), "(no error)");
  EXPECT_THAT(enrol_again("3"), HasSubstr("already enrolled"));
  machines["n1"].boot = 2;
  log("n1", off_bus);
  EXPECT_EQ(repairs.at(1).state, RepairState::failed) << "a fault from before the second enrolment counts";
}

TEST_F(Enrolment, IsOpenToADisklessNodeAtEveryBoot) {
  settings.diskless = {"n?"};
  start();
  EXPECT_THAT(enrol_again("1"), HasSubstr("already enrolled"));
  EXPECT_EQ(enrol_again("2"), "(no error)");
  EXPECT_EQ(enrol_again("3"), "(no error)");
}

}  // namespace
}  // namespace gpumend
