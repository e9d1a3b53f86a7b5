// Validation must prove something: that the parts are all there, and that the GPUs were loaded.

#include "detect/diagnosis/readiness.h"
#include "engine/rig.h"

namespace gpumend {
namespace {

Part gpu_at(std::uint8_t bus, const std::string& serial) {
  return {{.kind = ComponentKind::gpu, .pci = PciAddress{0, bus}, .serial = serial}, "H100"};
}
Part card_at(std::uint8_t bus, const std::string& model) {
  return {{.kind = ComponentKind::pcie, .pci = PciAddress{0, bus}}, model};
}
Part drive_named(const std::string& name, const std::string& model = "PM9A3") {
  return {{.kind = ComponentKind::disk, .serial = "S" + name, .name = name}, model};
}

const std::string fatal_on_card =
    "pcieport 0000:00:10.0: AER: Uncorrected (Fatal) error message received from 0000:01:00.0";

// n1 has two GPUs, of which the first is the one of `off_bus`, two cards and a drive. Its probe works.
class Proving : public Rig {
 protected:
  Proving() {
    settings.policy.idle_tests.every.reset();
    fleet_size = 1;
    const auto passive = [](const char* name, ComponentKind kind, std::vector<Part> parts) {
      return CheckResult{.name = name,
                         .outcome = CheckOutcome::pass,
                         .kind = CheckKind::passive,
                         .covers = {kind},
                         .parts = std::move(parts)};
    };
    node().health = {
        .checks = {passive("gpus", ComponentKind::gpu, {gpu_at(0x5d, "a"), gpu_at(0x9b, "b")}),
                   passive("pcie", ComponentKind::pcie, {card_at(1, "15b3:1021"), card_at(2, "1000:10e2")}),
                   passive("nvme", ComponentKind::disk, {drive_named("nvme0")})},
        .has_tests = true,
        .keeps_its_gpus = true};
    for (const auto& [name, kind] : {std::pair{"gpu-compute", ComponentKind::gpu}, {"cpu", ComponentKind::cpu}})
      node().tests.push_back({.name = name, .outcome = CheckOutcome::pass, .kind = CheckKind::test, .covers = {kind}});
  }

  Machine& node() { return machines["n1"]; }
  std::vector<Part>& gpus() { return *node().health->checks[0].parts; }
  std::vector<Part>& cards() { return *node().health->checks[1].parts; }
  std::vector<Part>& drives() { return *node().health->checks[2].parts; }
  CheckResult& gpu_test() { return node().tests[0]; }
  bool returned() { return std::ranges::count(calls(), "uncordon") > 0; }
};

TEST_F(Proving, AWholeNodeReturnsWithNoCaveat) {
  start();
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(story(), Not(HasSubstr("not load-tested")));
}

TEST_F(Proving, ACardThatIsGoneAfterItsFatalErrorIsNotCured) {
  start();
  log("n1", fatal_on_card);
  cards() = {card_at(1, "1000:10e2")};  // the next card has moved up to its address
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
  EXPECT_THAT(story(), HasSubstr("PCIe device 0000:01:00.0 has not come back"));

  cards() = {card_at(1, "15b3:1021"), card_at(2, "1000:10e2")};
  must(send(event::FinishTicket{1, alice}));
  pass(30min);
  EXPECT_TRUE(returned());
}

TEST_F(Proving, AFailedGpuThatIsListedForTheFirstTimeDoesNotHideTheLossOfAnother) {
  gpus() = {gpu_at(0x9b, "b")};
  start();
  log("n1", off_bus);
  pass(10s);
  node().obeys = false;
  pass(2min);
  gpus() = {gpu_at(0x5d, "a")};
  reboot("n1");
  pass(30min);
  EXPECT_FALSE(returned());
}

TEST_F(Proving, AGpuThatIsLostWhileAForcedReleaseWaitsIsStillAFault) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  scheduler_error = "it is down";
  must(send(event::Release{node_named("n1"), true, alice}));
  gpus().pop_back();
  reboot("n1");
  scheduler_error.clear();
  pass(10min);
  EXPECT_EQ(engine->summary(node_named("n1"), now).value().signature, "part-missing");
  EXPECT_THAT(calls(), Not(testing::Contains("uncordon")));
}

TEST_F(Proving, AGpuThatIsLostBeforeAnObservedIncidentEndsIsStillAFault) {
  start();
  node().obeys = false;
  log("n1", off_bus);
  pass(3min);
  settings.policy.mode = Mode::observe;
  start();
  gpus().pop_back();
  node().status = {};
  reboot("n1");
  pass(10min);
  EXPECT_THAT(story(HistoryKind::diagnosis), HasSubstr("[part-missing]"));
}

TEST_F(Proving, AGpuWhoseFaultOutlastedItsIncidentIsStillMissedByTheNextValidation) {
  start();
  node().obeys = false;
  log("n1", off_bus);
  pass(1min);
  gpus().erase(gpus().begin());
  pass(2min);
  settings.policy.mode = Mode::observe;
  start();
  node().status = {.lifts_cordons = "a program"};
  reboot("n1");
  pass(1h);

  node().obeys = true;
  log("n1", gsp_timeout);
  settings.policy.mode = Mode::automatic;
  start();
  pass(2h);
  EXPECT_FALSE(returned());
  EXPECT_THAT(story(), HasSubstr("GPU 0000:5d:00.0 has not come back"));
}

TEST_F(Proving, ADeviceThatWasNeverListedMustBeOnTheBus) {
  cards() = {};
  node().pci_devices = {PciAddress{0, 0, 0x10}};
  start();
  log("n1", fatal_on_card);
  pass(30min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);

  node().pci_devices->push_back({0, 1});
  must(send(event::FinishTicket{1, alice}));
  pass(30min);
  EXPECT_TRUE(returned());
}

TEST_F(Proving, AGpuThatWasGoneBeforeTheAgentFirstLookedIsNotCured) {
  for (const std::vector<Part>& left : {std::vector<Part>{gpu_at(0x9b, "b")}, {}}) {
    const std::string name = left.empty() ? "none" : "one";
    machines[name] = node();
    machines[name].health->checks[0].parts = left;
    if (left.empty()) machines[name].tests[0].outcome = CheckOutcome::not_applicable;
  }
  start();
  for (const char* name : {"none", "one"}) {
    enrol(name);
    log(name, off_bus);
  }
  pass(1h);
  EXPECT_THAT(calls("none"), ElementsAre("cordon", "reboot", "power-cycle"));
  EXPECT_THAT(calls("one"), ElementsAre("cordon", "reboot", "power-cycle"));
}

TEST_F(Proving, WhatElseAMissingGpuCausesNeitherClearsTheRepairNorChangesTheLadder) {
  for (const bool in_the_task : {true, false}) {
    const std::string name = in_the_task ? "task" : "watch";
    machines[name] = node();
    machines[name].answers = in_the_task;
  }
  start();
  for (const char* name : {"task", "watch"}) {
    enrol(name);
    log(name, off_bus);
    machines[name].health->checks[0].parts = {gpu_at(0x9b, "b")};
  }
  const auto notices = [&](const char* name) {
    CheckResult& check = machines[name].health->checks[0];
    check.outcome = CheckOutcome::fail;
    check.signals = {{.signature = "gpus-seem-missing", .text = "1 GPU"}};
  };
  notices("task");
  pass(5min);
  notices("watch");
  pass(10s);
  machines["watch"].answers = true;
  pass(1h);
  EXPECT_THAT(outcomes(), testing::UnorderedElementsAre("reboot failed", "power-cycle failed", "reboot failed",
                                                        "power-cycle failed"));
  for (const auto& [id, ticket] : tickets) EXPECT_EQ(ticket.signature, "gpu-off-bus");
  EXPECT_EQ(tickets.size(), 2U);
}

TEST_F(Proving, AnotherPartThatIsGoneIsAFaultOfItsOwn) {
  start();
  log("n1", off_bus);
  drives() = {};
  pass(30min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded", "power-cycle failed"));
  EXPECT_EQ(tickets.at(1).signature, "part-missing");
  EXPECT_EQ(tickets.at(1).component.serial, "Snvme0");
}

TEST_F(Proving, APersonCanAcceptANodeWithFewerParts) {
  start();
  log("n1", off_bus);
  drives() = {};
  pass(30min);
  must(send(event::Release{node_named("n1"), true, alice}));
  pass(1min);
  log("n1", gsp_timeout);
  pass(2h);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Proving, APartThatLeftLongBeforeOrACloudsVolumeIsNotWaitedFor) {
  drives().push_back(drive_named("nvme1", "Amazon Elastic Block Store"));
  start();
  cards().pop_back();
  pass(1h);
  log("n1", off_bus);
  drives().pop_back();
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Proving, AsManyPartsAtOtherAddressesWillDo) {
  start();
  log("n1", off_bus);
  gpus() = {gpu_at(0x11, "c"), gpu_at(0x12, "d")};
  cards() = {card_at(2, "15b3:1021"), card_at(3, "1000:10e2")};
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Proving, APartMayComeLateWhileTheNodeIsStarting) {
  start();
  log("n1", off_bus);
  drives() = {};
  node().starting = true;
  pass(4min);
  EXPECT_EQ(state(), NodeState::validating);
  drives() = {drive_named("nvme0")};
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_EQ(story(HistoryKind::page), "");
}

TEST_F(Proving, AGpusFaultNeedsALoadOnTheGpusAndAScriptIsNone) {
  gpu_test().outcome = CheckOutcome::not_applicable;
  node().checks = {{.name = "quota", .outcome = CheckOutcome::pass}};
  start();
  log("n1", off_bus);
  pass(1h);
  EXPECT_EQ(state(), NodeState::validating);
  EXPECT_THAT(waits_for(), HasSubstr("needs a load test of the GPUs"));
}

TEST_F(Proving, AGpusFaultWaitsForItsLoadTestWhenSomeoneElseRestartsTheNode) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  pass(1min);
  run_job("n1");
  reboot("n1");
  pass(1h);
  EXPECT_THAT(waits_for(), HasSubstr("to end, before its tests"));
  node().status.jobs.clear();
  pass(30min);
  EXPECT_TRUE(returned());
  EXPECT_EQ(node().tasks.back().suite, "standard");
}

TEST_F(Proving, WithoutAProbeEachReturnSaysSo) {
  node().health->probe_off = true;
  node().tests.erase(node().tests.begin());  // a site's own test of the CPUs is left
  start();
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(story(HistoryKind::release), HasSubstr("not load-tested, because its agent has 'probe: none'"));
}

TEST_F(Proving, EvenAFalseAlarmOfAGpuWaitsForItsLoadTest) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", gsp_timeout);
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(1h);
  EXPECT_THAT(waits_for(), HasSubstr("to end, before its tests"));
  node().status.jobs.clear();
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Proving, AnotherPartsFalseAlarmIsReleasedUnderItsJobAndSaysSo) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  log("n1", fatal_on_card);
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(10min);
  EXPECT_EQ(node().tasks.at(0).suite, "");
  EXPECT_THAT(story(HistoryKind::release), HasSubstr("not load-tested, because a job was running"));
}

TEST_F(Proving, ALaterFaultOfAnotherPartDoesNotSpareTheGpusTheirLoad) {
  gpu_test().outcome = CheckOutcome::not_applicable;
  start();
  log("n1", off_bus);
  pass(5min);
  log("n1", fatal_on_card);
  start();
  pass(1h);
  EXPECT_THAT(story(), HasSubstr("unrelated fault"));
  EXPECT_THAT(waits_for(), HasSubstr("needs a load test of the GPUs"));
}

TEST_F(Proving, ACheckThatOnlyObservesStillShowsThatAPartIsGone) {
  node().health->checks[0].observed = true;
  start();
  log("n1", off_bus);
  gpus().erase(gpus().begin());
  pass(30min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Proving, AGpuThatIsLostAgainAfterItsTicketOutlastsTheOverrideOfAnotherFault) {
  settings.executors.clear();
  start();
  const Part lost = gpus().back();
  gpus().pop_back();
  reboot("n1");
  pass(10min);
  gpus().push_back(lost);
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  log("n1", off_bus);
  pass(1min);
  gpus().pop_back();
  reboot("n1");
  pass(1min);
  node().status = {};
  pass(5min);
  EXPECT_THAT(story(), HasSubstr("Someone lifted the cordon"));
  EXPECT_TRUE(node().status.cordoned);
}

TEST_F(Proving, AGpuLostAtSomeoneElsesRestartTakesTheNodeOutUntilItIsBack) {
  start();
  const Part lost = gpus().back();
  gpus().pop_back();
  reboot("n1");
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "power-cycle"));
  EXPECT_EQ(tickets.at(1).signature, "part-missing");
  EXPECT_EQ(tickets.at(1).component.serial, "b");
  EXPECT_EQ(engine->health(node_named("n1")).value().checks.front().outcome, CheckOutcome::fail);

  gpus().push_back(lost);
  must(send(event::FinishTicket{1, alice}));
  pass(30min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Proving, AGpuThatOnlyShowsLateAfterARestartNeedsNoRepair) {
  settings.policy.mode = Mode::approve;
  start();
  const Part late = gpus().back();
  gpus().pop_back();
  reboot("n1");
  pass(5min);
  gpus().push_back(late);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Proving, AGpuThatWasRemovedOnPurposeIsAcceptedOnceAndForAll) {
  settings.policy.mode = Mode::approve;
  start();
  gpus().pop_back();
  reboot("n1");
  pass(5min);
  must(send(event::Release{node_named("n1"), true, alice}));
  pass(5min);
  reboot("n1");
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Proving, FewerGpusAfterARestartAreNoFaultWhereAProfileCountsThem) {
  node().health->keeps_its_gpus = false;
  start();
  gpus().pop_back();
  reboot("n1");
  pass(1h);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(Proving, AGpuThatVanishesSoonAfterABootIsNotBlamedOnTheRestart) {
  start();
  reboot("n1");
  pass(5min);
  gpus().pop_back();
  pass(5min);
  EXPECT_THAT(story(), HasSubstr("is no longer listed"));
  EXPECT_THAT(story(), Not(HasSubstr("restart")));
}

TEST_F(Proving, AGpusRepairThatLeavesOthersMissingHasFailedAndTheTicketNamesThemAll) {
  gpus().push_back(gpu_at(0xbb, "c"));
  start();
  log("n1", off_bus);
  gpus().resize(1);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle failed"));
  EXPECT_THAT(tickets.at(1).instructions, HasSubstr("GPU 0000:9b:00.0"));
  EXPECT_THAT(tickets.at(1).instructions, HasSubstr("Also missing: GPU 0000:bb:00.0"));
}

TEST_F(Proving, AMuteAloneReturnsNoNodeThatHasLostAGpu) {
  start();
  must(send(event::MuteSignature{"part-missing", 2h, alice}));
  log("n1", off_bus);
  gpus().pop_back();
  pass(1h);
  EXPECT_FALSE(returned());
}

TEST_F(Proving, ALostGpuIsNamedAtTheReturnIfAPersonHasMutedThatAndReleasedTheNode) {
  settings.policy.mode = Mode::approve;
  start();
  must(send(event::MuteSignature{"part-missing", 2h, alice}));
  log("n1", off_bus);
  pass(3min);
  gpus().pop_back();
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(30min);
  EXPECT_THAT(story(HistoryKind::release), HasSubstr("It still lacks GPU 0000:9b:00.0"));
  EXPECT_THAT(story(HistoryKind::release), Not(HasSubstr("before this fault")));
}

TEST_F(Proving, AGpuThatTheLastTestDidNotSeeIsSaidBeforehand) {
  settings.policy.idle_tests.every = 1h;
  gpu_test().speeds = {{gpus().front().component, "H100", "gflops", 1}};
  start();
  EXPECT_THAT(validation_gaps(engine->health(node_named("n1")).value()), IsEmpty());
  pass(2h);
  EXPECT_THAT(validation_gaps(engine->health(node_named("n1")).value()),
              ElementsAre(HasSubstr("no test loaded GPU 0000:9b:00.0")));
}

TEST_F(Proving, ThePageNamesACauseOnceHoweverManyTestsShareIt) {
  for (CheckResult& test : node().tests) {
    test.outcome = CheckOutcome::unknown;
    test.detail = "gpumend-probe is not in PATH";
  }
  start();
  log("n1", off_bus);
  pass(10min);
  EXPECT_EQ(story(HistoryKind::page),
            "gpumend: Validation cannot finish: the checks gpu-compute, cpu could not run (gpumend-probe is not in "
            "PATH). It is tried again every 5m, or at once by 'gpumend release n1'. With --force, that returns the "
            "node untested\n");
}

TEST_F(Proving, ACheckThatCannotTellYetPagesNobody) {
  CheckResult& check = node().health->checks[0];
  check = {.name = "gpus", .detail = "the driver is not loaded", .covers = check.covers, .starting = true};
  start();
  EXPECT_EQ(story(HistoryKind::page), "");
  check.starting = false;
  pass(1min);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("the driver is not loaded"));
}

}  // namespace
}  // namespace gpumend
