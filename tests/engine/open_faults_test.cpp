// A fault stays open until an action that can cure it has run and validation has covered it, or a person dismisses it.

#include <rapidcheck.h>

#include "engine/cordon_reason.h"
#include "engine/rig.h"

namespace gpumend {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Contains;

const std::string left_array = "md/raid1:md0: Disk failure on nvme1n1p1, disabling device.";
const std::string bad_dimm = "EDAC MC2: 1 UE memory read error on CPU_SrcID#1_MC#0_Chan#1_DIMM#0 (channel:1 slot:0)";
const std::string lost_drive = "nvme nvme2: Disabling device after reset failure: -19";

class SeveralFaults : public Rig {
 protected:
  SeveralFaults() { settings.policy.idle_tests.every.reset(); }

  // The passive check `name` of the node finds this, or with no signature nothing.
  void check_finds(const std::string& name, const std::string& signature, const Component& part,
                   const std::string& node = "n1") {
    CheckResult check{.name = name, .outcome = CheckOutcome::pass, .kind = CheckKind::passive, .covers = {part.kind}};
    if (!signature.empty()) {
      check.outcome = CheckOutcome::fail;
      check.signals = {{.signature = signature, .component = part, .text = "seen"}};
    }
    machines[node].health = HealthReport{.checks = {check}};
    heartbeat(node);
  }
  void port_shows(const std::string& signature, const std::string& node = "n1") {
    check_finds("ports", signature, {.kind = ComponentKind::network, .name = "mlx5_0"}, node);
  }
  void leave_no_room() { settings.policy.limits.fleet.out_of_service = Budget{0}; }
  void make_room() {
    settings.policy.limits.fleet.out_of_service = Budget{5};
    must(send(event::Configure{std::make_shared<Settings>(settings), alice}));
  }
  void book_maintenance(Duration length) {
    must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "fleet", .length = length, .by = alice}));
  }
  void finish(std::uint64_t ticket) { must(send(event::FinishTicket{ticket, alice})); }
  bool cordoned(const std::string& node = "n1") { return machines[node].status.cordoned; }
};

TEST_F(SeveralFaults, ADiskThatFailsBesideAGpuGetsItsTicketAfterTheReboot) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  log("n1", left_array);
  EXPECT_THAT(engine->why(node_named("n1"), now)->because, HasSubstr("Also open"));
  must(send(event::Approve{1, alice}));
  pass(3min);
  start();
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_THAT(outcomes(), Contains("reboot succeeded"));
  EXPECT_EQ(tickets.at(1).signature, "disk-left-array");
  finish(1);
  reboot("n1");
  pass(30min);
  EXPECT_FALSE(cordoned());
  EXPECT_THAT(engine->find(node_named("n1"))->faults, IsEmpty());
}

TEST_F(SeveralFaults, ADimmThatFailsDuringADisksTicketIsPagedAndGetsItsOwn) {
  start();
  log("n1", left_array);
  pass(1min);
  log("n1", bad_dimm);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("DIMM#0"));
  EXPECT_THAT(tickets.at(1).instructions, HasSubstr("DIMM#0"));
  reboot("n1");
  finish(1);
  pass(30min);
  EXPECT_TRUE(cordoned());
  EXPECT_EQ(tickets.at(2).signature, "memory-uncorrectable");
}

TEST_F(SeveralFaults, ATicketNamesEveryFaultThatIsOpenAndAnswersForThem) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", lost_drive);
  log("n1", left_array);
  log("n1", bad_dimm);
  pass(5min);
  EXPECT_THAT(tickets.at(1).instructions, AllOf(HasSubstr("DIMM#0"), HasSubstr("nvme2")));
  reboot("n1");
  finish(1);
  pass(30min);
  EXPECT_FALSE(cordoned());
  EXPECT_EQ(tickets.size(), 1U);
}

TEST_F(SeveralFaults, ADriveThatIsSwappedWithoutARestartLeavesTheGpusFaultOpen) {
  start();
  log("n1", left_array);
  pass(1min);
  log("n1", off_bus);
  check_finds("nvme", "", {.kind = ComponentKind::disk});
  finish(1);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(SeveralFaults, ADimmThatWaitsForRoomOutlastsAReboot) {
  leave_no_room();
  start();
  log("n1", bad_dimm);
  reboot("n1");
  start();
  pass(1h);
  make_room();
  pass(5min);
  EXPECT_EQ(tickets.at(1).signature, "memory-uncorrectable");
}

TEST_F(SeveralFaults, AGpuThatWaitsForRoomIsValidatedAfterSomeoneElsesReboot) {
  leave_no_room();
  start();
  log("n1", off_bus);
  reboot("n1");
  make_room();
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
  EXPECT_THAT(story(), HasSubstr("Validation passed"));
}

TEST_F(SeveralFaults, ACounterWhoseWindowHasPassedHasNotMendedTheDimm) {
  leave_no_room();
  start();
  const Component dimm{.kind = ComponentKind::memory, .name = "A1"};
  check_finds("dimms", "memory-uncorrectable", dimm);
  check_finds("dimms", "", dimm);
  make_room();
  pass(5min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(SeveralFaults, ADimmThatOnlyACounterShowsDuringARebootIsKept) {
  machines["n1"].obeys = false;
  start();
  log("n1", off_bus);
  pass(5min);
  const Component dimm{.kind = ComponentKind::memory, .name = "A1"};
  check_finds("dimms", "memory-uncorrectable", dimm);
  machines["n1"].health.reset();
  reboot("n1");
  pass(30min);
  EXPECT_EQ(tickets.at(1).signature, "memory-uncorrectable");
}

TEST_F(SeveralFaults, ADimmThatCrashesTheNodeAgainAfterItsTicketReopensIt) {
  start();
  log("n1", bad_dimm);
  pass(1min);
  reboot("n1");
  finish(1);
  const Batch again = batch_of("n1", bad_dimm);
  reboot("n1");
  heartbeat("n1", again);
  pass(30min);
  EXPECT_THAT(story(), HasSubstr("Reopened ticket 1"));
}

TEST_F(SeveralFaults, ADimmThatCrashesTheNodeInItsSoakReopensItsTicketThoughTheWorkNeededNoRestart) {
  start();
  log("n1", bad_dimm);
  pass(1min);
  finish(1);
  pass(1min);
  const Batch again = batch_of("n1", bad_dimm);
  reboot("n1");
  heartbeat("n1", again);
  pass(30min);
  EXPECT_THAT(story(), HasSubstr("Reopened ticket 1"));
}

TEST_F(SeveralFaults, ADiskThatFailsAgainWhileAnotherTicketIsOpenCountsThoughItIsReportedAfterARestart) {
  start();
  log("n1", left_array);
  pass(1min);
  finish(1);
  must(send(event::Report{node_named("n1"), {.boot = "1", .batch = batch_of("n1", bad_dimm), .caught_up = true}}));
  pass(1min);
  const Batch again = batch_of("n1", left_array);
  reboot("n1");
  heartbeat("n1", again);
  finish(2);
  pass(30min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
  EXPECT_EQ(tickets.rbegin()->second.signature, "disk-left-array");
}

class Migrating : public SeveralFaults {
 protected:
  Migrating() {
    rack_up(1, 8);
    placed("s1") = {.node = node_named("s1"), .location = {"H1", "S", "9"}, .spare = true};
    settings.executors = {{Action::migrate, 1h}};
    settings.policy.ladder = {Action::migrate, Action::ticket};
  }
  void migrate_for(const std::string& lines) {
    start();
    log("n1", lines);
    must(send(event::Approve{1, alice}));
    pass(2min);
    ASSERT_EQ(state(), NodeState::validating);
  }
  void crash_with(const std::string& lines) {
    const Batch last_words = batch_of("n1", lines);
    reboot("n1");
    heartbeat("n1", last_words);
    pass(30min);
  }
};

TEST_F(Migrating, DoesNotCureADimmThatCrashesTheNewHost) {
  migrate_for(off_bus);
  crash_with(bad_dimm);
  EXPECT_TRUE(cordoned());
  EXPECT_THAT(engine->why(node_named("n1"), now)->because, HasSubstr("DIMM"));
}

TEST_F(Migrating, HasFailedIfItsOwnFaultCrashesTheNewHost) {
  migrate_for(bad_dimm);
  crash_with(bad_dimm);
  EXPECT_TRUE(cordoned());
  EXPECT_THAT(outcomes(), Contains("migrate failed"));
}

TEST_F(Migrating, LeavesBehindADimmOfTheOldHostThatIsReportedLate) {
  start();
  log("n1", off_bus);
  const Batch late = batch_of("n1", bad_dimm);
  must(send(event::Approve{1, alice}));
  pass(2min);
  heartbeat("n1", late);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "migrate", "uncordon"));
}

TEST_F(SeveralFaults, ADimmThatFailsAgainOnceTheTechnicianHasStartedTheMachineReopensItsTicket) {
  start();
  log("n1", bad_dimm);
  pass(1min);
  reboot("n1");
  log("n1", bad_dimm);
  finish(1);
  pass(30min);
  EXPECT_THAT(story(), HasSubstr("Reopened ticket 1"));
  reboot("n1");
  finish(1);
  pass(30min);
  EXPECT_FALSE(cordoned());
}

TEST_F(SeveralFaults, ABrokenPartThatWasOnlyObservedOutlastsARestart) {
  settings.policy.mode = Mode::observe;
  start();
  log("n1", bad_dimm);
  log("n2", off_bus);
  reboot("n1");
  reboot("n2");
  settings.policy.mode = Mode::approve;
  start();
  pass(5min);
  EXPECT_EQ(state("n1"), NodeState::awaiting_technician);
  EXPECT_THAT(calls("n2"), IsEmpty());
}

TEST_F(SeveralFaults, ADiskThatWasLeftOpenWhenObservingBeganOutlastsARestartAndALaterFault) {
  start();
  log("n1", off_bus + left_array);
  pass(1s);
  settings.policy.mode = Mode::observe;
  start();
  machines["n1"].status = {};
  pass(10min);
  reboot("n1");
  log("n1", gsp_timeout);
  settings.policy.mode = Mode::automatic;
  start();
  pass(1h);
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_EQ(tickets.at(1).signature, "disk-left-array");
}

TEST_F(SeveralFaults, AReleaseForOneDiskDoesNotDismissAnother) {
  start();
  log("n1", left_array);
  pass(1min);
  log("n1", "md/raid1:md1: Disk failure on nvme3n1p1, disabling device.");
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(30min);
  EXPECT_THAT(tickets.at(2).instructions, HasSubstr("nvme3"));
}

TEST_F(SeveralFaults, AMuteNamesTheWaitingNodesWhoseFaultItDismisses) {
  leave_no_room();
  start();
  log("n2", bad_dimm);
  must(send(event::MuteSignature{"memory-uncorrectable", 1h, alice}));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("also dismissed that fault on 1 node still in service: n2"));
}

TEST_F(SeveralFaults, AnOrderThatComesAfterAnOutageDoesNotExplainIt) {
  leave_no_room();
  start();
  port_shows("port-outage");
  pass(1min);
  book_maintenance(10min);
  pass(20min);
  make_room();
  pass(5min);
  EXPECT_EQ(tickets.at(1).signature, "port-outage");
}

TEST_F(SeveralFaults, AShortPauseDoesNotEndALongerOne) {
  start();
  must(send(event::Suspend{.scope = "fleet", .by = alice}));
  must(send(event::Suspend{.scope = "fleet", .length = 1min, .by = alice}));
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(SeveralFaults, TheNodesOfOneHostAtATimeMayGoOverTheLimitForATicket) {
  settings.policy.limits.fleet.out_of_service = Budget{2};
  for (int i = 1; i <= 6; ++i) placed(fmt::format("n{}", i)).hypervisor = node_named(i <= 3 ? "host1" : "host2");
  start();
  run_job("n1");
  log("n4", off_bus + "\n" + bad_dimm);
  log("n1", bad_dimm);
  pass(1min);
  const auto out = [&] {
    return std::ranges::count_if(machines, [](const auto& each) { return each.second.status.cordoned; });
  };
  EXPECT_TRUE(tickets.at(1).free_to_touch);
  EXPECT_EQ(out(), 3);
}

TEST_F(SeveralFaults, ARebootThatAPersonChoseDoesNotCureADimm) {
  start();
  log("n1", bad_dimm);
  pass(1min);
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice, false, {.ticket = 1}}));
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_THAT(outcomes(), Contains("reboot failed"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(SeveralFaults, AFaultThatCrashedTheNodeCountsWhenItIsReportedAfterTheRestart) {
  start();
  const Batch dimm = batch_of("n1", bad_dimm);
  const Batch gpu = batch_of("n2", off_bus);
  reboot("n1");
  reboot("n2");
  heartbeat("n1", dimm);
  heartbeat("n2", gpu);
  pass(30min);
  EXPECT_EQ(state("n1"), NodeState::awaiting_technician);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "uncordon")) << "the restart may have cured it, so it is validated";
}

TEST_F(SeveralFaults, AReleaseDismissesOnlyTheFaultThatTheNodeIsHeldFor) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus + "\n" + left_array);
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(30min);
  EXPECT_THAT(story(), HasSubstr("alice: Dismissed the fault gpu-off-bus"));
  EXPECT_EQ(tickets.at(1).signature, "disk-left-array");
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(30min);
  EXPECT_FALSE(cordoned());
}

TEST_F(SeveralFaults, AForcedReleaseNamesEachFaultThatItDismisses) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus + "\n" + left_array);
  must(send(event::Release{node_named("n1"), true, alice}));
  pass(30min);
  EXPECT_FALSE(cordoned());
  EXPECT_THAT(story(), AllOf(HasSubstr("Dismissed the fault gpu-off-bus"), HasSubstr("Dismissed the fault disk-left")));
}

TEST_F(SeveralFaults, ResumingTheNodeInTheSchedulerDismissesOnlyTheFaultInItsReason) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  log("n1", left_array);
  pass(1min);
  machines["n1"].status = {};
  pass(5min);
  EXPECT_THAT(machines["n1"].status.reason, HasSubstr("disk-left-array"));
}

TEST_F(SeveralFaults, AnOutageThatHasEndedStillGetsItsTicket) {
  start();
  machines["n1"].answers = false;
  port_shows("port-down");
  pass(1min);
  EXPECT_TRUE(machines["n1"].tasks.back().keeps_outages);
  port_shows("port-outage");
  port_shows("");
  machines["n1"].answers = true;
  pass(2h);
  EXPECT_EQ(tickets.at(1).signature, "port-outage");
  finish(1);
  pass(30min);
  EXPECT_FALSE(machines["n1"].tasks.back().keeps_outages);
  EXPECT_FALSE(cordoned());
}

TEST_F(SeveralFaults, AnOutageWhoseEndARestartHidesStillGetsItsTicket) {
  settings.policy.mode = Mode::approve;
  start();
  port_shows("port-down");
  pass(1min);
  machines["n1"].health.reset();
  reboot("n1");
  pass(30min);
  EXPECT_EQ(tickets.at(1).signature, "port-outage");
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(SeveralFaults, AGpuThatFailsWhileATicketWaitsForAJobGoesFirst) {
  start();
  run_job("n1");
  log("n1", left_array);
  pass(10min);
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot"));
  EXPECT_EQ(std::pair(tickets.at(2).signature, tickets.at(2).state), std::pair("disk-left-array"s, TicketState::open));
}

TEST_F(SeveralFaults, NothingIsRestartedUnattendedOnceATechniciansTicketIsCancelled) {
  start();
  log("n1", left_array);
  pass(1min);
  log("n1", off_bus);
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("a technician may still be at work"));
}

TEST_F(SeveralFaults, ALesserFaultOnANodeWhoseRepairWasRejectedIsPaged) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  must(send(event::Reject{1, alice}));
  reboot("n1");
  log("n1", left_array);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("has a new fault"));
}

TEST_F(SeveralFaults, AMachineThatCannotBeCordonedAgainIsNotFreeToTouch) {
  machines["n1"].status.cordoned = true;
  machines["n1"].status.reason = "mine";
  start();
  log("n1", bad_dimm);
  pass(1min);
  ASSERT_TRUE(tickets.at(1).free_to_touch);
  must(send(event::Suspend{.scope = "fleet", .by = alice}));
  machines["n1"].status = {};
  pass(1min);
  EXPECT_FALSE(tickets.at(1).free_to_touch);
  start();
  EXPECT_FALSE(send(event::FinishTicket{1, alice}));
}

TEST_F(SeveralFaults, EachFaultFromBeforeEnrolmentIsAskedAbout) {
  fleet_size = 0;
  start();
  const Batch before = batch_of("n1", off_bus + "\n" + left_array);
  enrol("n1");
  heartbeat("n1", before);
  pass(1min);
  must(send(event::Reject{1, alice}));
  pass(1min);
  EXPECT_EQ(repairs.at(2).signature, "disk-left-array");
}

TEST_F(SeveralFaults, RetiringAVirtualMachineLeavesItsHostsTicketOpen) {
  for (const char* node : {"n1", "n2"}) placed(node).hypervisor = node_named("host1");
  start();
  log("n1", bad_dimm);
  pass(1min);
  must(send(event::Retire{node_named("n1"), {"alice", "no longer needed"}}));
  pass(1h);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon")) << "the host still has its bad DIMM";
  EXPECT_TRUE(tickets.at(1).free_to_touch);
}

TEST_F(SeveralFaults, EndingAWindowNamesTheLaterOnesThatGoWithIt) {
  start();
  must(send(event::Suspend{SuspensionKind::maintenance, "n1", {}, 1h, alice}));
  must(send(event::Suspend{SuspensionKind::maintenance, "n1", now + 24h, 1h, alice}));
  must(send(event::Resume{SuspensionKind::maintenance, "n1", alice}));
  EXPECT_THAT(story(), HasSubstr("cancelled what was booked from " + format_time(now + 24h)));
}

TEST_F(SeveralFaults, AReportThatWasOvertakenClearsNothingAfterARestart) {
  leave_no_room();
  start();
  CheckResult check{.name = "gpus", .outcome = CheckOutcome::fail, .kind = CheckKind::passive};
  check.signals = {{.signature = "gpu-ecc-counted", .component = {.kind = ComponentKind::gpu}}};
  machines["n1"].health = HealthReport{.sequence = 2, .checks = {check}};
  heartbeat("n1");
  start();
  check_finds("gpus", "", {.kind = ComponentKind::gpu});
  EXPECT_THAT(waits_for(), HasSubstr("room"));
}

TEST_F(SeveralFaults, AnOutageDuringPlannedWorkSendsNobodyToTheCable) {
  start();
  book_maintenance(1h);
  port_shows("port-down");
  pass(1min);
  port_shows("port-outage");
  port_shows("");
  pass(2h);
  EXPECT_FALSE(machines["n1"].tasks.back().keeps_outages);
  EXPECT_THAT(tickets, IsEmpty());
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(SeveralFaults, UnderMaintenanceAFaultyNodeIsCordonedAndItsRepairWaits) {
  start();
  book_maintenance(1h);
  log("n1", off_bus);
  pass(50min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(40min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(SeveralFaults, ANodeThatDiesIsNoticedWhileASubmittedLogIsBeingChecked) {
  start();
  machines["n1"].up = false;
  machines["n1"].status.responding = false;
  must(send(event::Submitted{
      node_named("n1"), "7", "bob", {.signature = "job-node-failed", .ladder = {Action::validate, Action::ticket}}}));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
}

TEST_F(SeveralFaults, AFaultyNodeTakesThePlaceOfADegradedOneThatWaitsForItsJob) {
  settings.policy.limits.fleet.out_of_service = Budget{1};
  start();
  run_job("n1");
  log("n1", "Oops: 0002 [#1] SMP NOPTI");
  pass(5min);
  ASSERT_TRUE(cordoned("n1"));
  log("n2", off_bus);
  EXPECT_TRUE(cordoned("n2"));
  EXPECT_FALSE(cordoned("n1")) << "the limit holds";
  EXPECT_THAT(story(HistoryKind::page), IsEmpty());
  machines["n1"].status.jobs.clear();
  pass(1h);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "uncordon", "cordon", "reboot", "uncordon"));
  EXPECT_EQ(faults.size(), 2U) << "its fault is counted once";
}

TEST_F(SeveralFaults, NoNodeMakesRoomBeforeItsAgentHasReportedToThisController) {
  settings.policy.limits.fleet.out_of_service = Budget{1};
  start();
  run_job("n1");
  log("n1", xid(63));
  pass(1min);
  machines["n1"].up = false;
  start();
  log("n2", off_bus);
  pass(5min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  must(send(event::Report{node_named("n1"), {.boot = "1", .acknowledged = {{"1", 1000}}}}));
  pass(1min);
  EXPECT_THAT(calls(), ElementsAre("cordon")) << "its agent has more to say than this controller knows";
  machines["n1"].up = true;
  pass(1min);
  EXPECT_THAT(calls(), Contains("uncordon"));
}

TEST_F(SeveralFaults, ATicketForWhichNobodyHasBeenCalledYetMakesRoomToo) {
  settings.policy.limits.fleet.out_of_service = Budget{1};
  start();
  run_job("n1");
  log("n1", left_array);
  pass(5min);
  log("n2", off_bus);
  EXPECT_TRUE(cordoned("n2"));
  EXPECT_FALSE(cordoned("n1"));
  pass(1h);
  EXPECT_EQ(tickets.at(1).state, TicketState::cancelled);
  EXPECT_EQ(std::pair(tickets.at(2).signature, tickets.at(2).state), std::pair("disk-left-array"s, TicketState::open));
}

class FullDisk : public SeveralFaults {
 protected:
  FullDisk() {
    start();
    disk_shows("filesystem-full");
    pass(10min);
  }
  void disk_shows(const std::string& signature) {
    check_finds("filesystems", signature, {.kind = ComponentKind::disk, .name = "/raid"});
  }
};

TEST_F(FullDisk, CallsNoTechnicianAndItsTicketEndsWhenThereIsRoom) {
  EXPECT_TRUE(tickets.at(1).remote);
  EXPECT_FALSE(tickets.at(1).technician_called);
  disk_shows("");
  pass(10min);
  EXPECT_EQ(tickets.at(1).state, TicketState::cancelled);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(FullDisk, GivesWayToAFaultOfTheHardwareAndComesBackAfterIt) {
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_TRUE(tickets.at(2).remote);
}

TEST_F(FullDisk, GetsATechnicianWhenAPersonOrdersOne) {
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(1min);
  disk_shows("");
  pass(1h);
  EXPECT_THAT(tickets.at(2).instructions, HasSubstr("Go to n1"));
  EXPECT_EQ(tickets.at(2).state, TicketState::open) << "somebody may be at work on it";
}

TEST_F(SeveralFaults, ARepairsLeaveToEnrolEndsWithTheRepair) {
  start();
  log("n1", off_bus);
  pass(8min);
  ASSERT_FALSE(cordoned());
  const event::Enrol stranger{node_named("n1"), {"another boot", 0}};
  EXPECT_FALSE(send(stranger));
  log("n1", gsp_timeout);
  ASSERT_TRUE(cordoned());
  EXPECT_FALSE(send(stranger));
}

TEST_F(SeveralFaults, ATicketLetsANewAgentEnrolOnlyOnceTheOldOneIsSilent) {
  start();
  log("n1", bad_dimm);
  pass(1min);
  const event::Enrol successor{node_named("n1"), {"another boot", 0}};
  EXPECT_FALSE(send(successor));
  machines["n1"].up = false;
  pass(48h);
  EXPECT_TRUE(send(successor));
  pass(5min);
  EXPECT_FALSE(send(successor)) << "it is for one use";
}

TEST_F(SeveralFaults, EndingAnAdministratorsDrainWhileObservingDismissesNothing) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  settings.policy.mode = Mode::observe;
  start();
  machines["n1"].status.reason = "by hand";
  pass(2min);
  machines["n1"].status = {};
  pass(2min);
  settings.policy.mode = Mode::approve;
  start();
  pass(2min);
  EXPECT_EQ(state(), NodeState::cordoned);
}

TEST_F(SeveralFaults, ACordonThatIsTakenBackWhileObservingKeepsThePartThatTheAgentNamed) {
  settings.policy.mode = Mode::observe;
  start();
  log("n1", left_array);
  machines["n1"].status = {.cordoned = true, .reason = "gpumend: disk-left-array (incident 4)"};
  stored.fleet.restored = true;
  start();
  pass(2min);
  EXPECT_NE(engine->why(node_named("n1"), now).value().component.name, "");
}

TEST_F(SeveralFaults, WhatTheChecksFindOnARetiredNodeIsAFaultOnceSomeoneReturnsIt) {
  start();
  port_shows("port-down");
  must(send(event::Retire{node_named("n1"), {"alice", "old"}}));
  pass(1min);
  machines["n1"].status = {};
  pass(10min);
  EXPECT_TRUE(cordoned());
  EXPECT_THAT(engine->summary(node_named("n1"), now).value().signature, testing::StartsWith("port-"));
}

TEST_F(SeveralFaults, ADismissedFaultThatIsLoggedAgainJustBeforeARestartIsBack) {
  start();
  log("n1", bad_dimm);
  must(send(event::Release{node_named("n1"), false, alice}));
  const Batch again = batch_of("n1", bad_dimm);
  reboot("n1");
  heartbeat("n1", again);
  pass(1h);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(SeveralFaults, ACordonThatObserveLeavesIsPagedAndCanBeReleased) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  log("n2", gsp_timeout);
  settings.policy.mode = Mode::observe;
  must(send(event::Configure{std::make_shared<Settings>(settings), alice}));
  pass(10min);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("'gpumend release n1' validates it"));
  EXPECT_THAT(calls("n1"), ElementsAre("cordon"));
  must(send(event::Release{node_named("n1"), false, alice}));
  machines["n2"].status = {};
  pass(30min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "uncordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  EXPECT_EQ(state("n2"), NodeState::in_service);
}

// ---- After a restore

class Restored : public SeveralFaults {
 protected:
  void restore_with_cordon(const std::string& reason) {
    start();
    machines["n1"].status.cordoned = true;
    machines["n1"].status.reason = reason;
    stored.fleet.restored = true;
    start();
  }
};

TEST_F(Restored, GpumendTakesItsOwnCordonBackAndRepairsTheFaultInIt) {
  restore_with_cordon("gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)");
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("reboot", "uncordon"));
  EXPECT_EQ(repairs.at(1).signature, "gpu-off-bus");
}

TEST_F(Restored, TheCordonOfANodeThatEnrolledAfterTheBackupIsTakenBackToo) {
  restore_with_cordon("");
  start();
  machines["late"].status.cordoned = true;
  machines["late"].status.reason = "gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)";
  enrol("late");
  pass(30min);
  EXPECT_THAT(calls("late"), ElementsAre("reboot", "uncordon"));
}

TEST_F(Restored, APersonIsToldThatMigrationsSinceTheBackupAreLost) {
  placed("s1").spare = true;
  settings.executors[Action::migrate] = 20min;
  restore_with_cordon("");
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("migrations"));
}

TEST_F(Restored, AFaultThatIsStatedAgainGoesOnUnderTheOldCordon) {
  restore_with_cordon("gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)");
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("reboot", "uncordon"));
}

TEST_F(Restored, AFaultThatIsStatedAgainIsNotListedTwice) {
  start();
  must(send(event::Suspend{.scope = "fleet", .by = alice}));  // as a restore does
  restore_with_cordon("gpumend: memory-uncorrectable (incident 7)");
  pass(1min);
  log("n1", bad_dimm);
  must(send(event::Resume{SuspensionKind::pause, "fleet", alice}));
  pass(5min);
  EXPECT_EQ(engine->find(node_named("n1"))->faults.size(), 1U);
  EXPECT_THAT(tickets.at(1).instructions, Not(HasSubstr("another fault")));
}

TEST_F(Restored, AnApprovalFromTheBackupEvictsNobody) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", off_bus);
  must(send(event::Approve{1, alice}));
  pass(1min);
  machines["n1"].status.cordoned = false;
  now += 1h;
  stored.fleet.restored = true;
  start();
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "cordon"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("had been returned to service after the backup"));
}

TEST_F(Restored, AForcedReleaseFromTheBackupDoesNotReturnANodeThatHasFailedSince) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", gsp_timeout);
  scheduler_error = "it is down";
  must(send(event::Release{node_named("n1"), true, alice}));
  scheduler_error.clear();
  stored.fleet.restored = true;
  start();
  log("n1", off_bus);  // which its agent states again
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Restored, NoTaskGetsTheIdOfOneThatWasGivenSinceTheBackup) {
  start();
  const sim::ModelStore backup = stored;
  const auto validate = [&] {
    must(send(event::ChooseRepair{node_named("n1"), Action::validate, alice}));
    pass(20min);
  };
  validate();
  stored = backup;
  stored.fleet.mark_restored(20min);
  start();
  validate();
  EXPECT_EQ(machines["n1"].tasks.size(), 2U) << "an agent takes a task with the id of its last for that one";
}

TEST_F(Restored, ANodeThatAPersonTookOutWaitsForAPerson) {
  restore_with_cordon("gpumend: manual-repair (incident 3)");
  pass(1h);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("that they ordered is lost"));
}

TEST_F(Restored, ANodeThatWasRetiredSinceTheBackupStaysRetired) {
  restore_with_cordon("gpumend: retired (incident 3)");
  pass(30min);
  EXPECT_EQ(state(), NodeState::retired);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(Restored, ACordonThatAPersonHasAddedToIsTheirs) {
  restore_with_cordon("gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7) mine now");
  pass(30min);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST(CordonReasons, AreReadBackOnlyAsTheyWereWritten) {
  EXPECT_TRUE(rc::check([](std::uint32_t incident, std::uint8_t bus, bool on_pci) {
    const CordonReason reason{"gpu-off-bus", on_pci ? std::optional(PciAddress{0, bus}) : std::nullopt, incident};
    RC_ASSERT(CordonReason::parse(reason.str()).value_or(CordonReason()).str() == reason.str());
    RC_ASSERT(!CordonReason::parse(reason.str() + *rc::gen::nonEmpty<std::string>()));
  }));
}

TEST_F(SeveralFaults, ADamagedHealthRecordIsKeptAndPaged) {
  start();
  port_shows("");
  stored.health.at(node_named("n1")).bytes = "\xff\xff\xff";
  start();
  heartbeat("n1");
  heartbeat("n1");
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("health record is damaged"));
  ASSERT_EQ(saved_evidence.size(), 1U);
  EXPECT_EQ(saved_evidence[0].text, "ffffff\n");
  EXPECT_EQ(engine->health(node_named("n1"))->checks.size(), 1U);
}

}  // namespace
}  // namespace gpumend
