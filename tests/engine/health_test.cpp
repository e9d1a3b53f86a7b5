#include "engine/rig.h"

namespace gpumend {
namespace {

Component gpu(std::uint8_t bus, const std::string& serial = "") {
  return {.kind = ComponentKind::gpu, .pci = PciAddress{0, bus}, .serial = serial};
}

CheckResult result(const std::string& name, CheckKind kind, const std::string& signature = "") {
  CheckResult made{.name = name, .outcome = CheckOutcome::pass, .kind = kind, .covers = {ComponentKind::gpu}};
  if (signature.empty()) return made;
  made.outcome = CheckOutcome::fail;
  made.signals = {{.signature = signature, .component = gpu(0x5d), .text = "seen"}};
  return made;
}

class Health : public Rig {
 protected:
  Health() { settings.policy.idle_tests.every.reset(); }

  CheckResult& finds(const std::string& signature, const std::string& node = "n1") {
    const bool has_tests = !machines[node].tests.empty();
    return machines[node]
        .health.emplace(HealthReport{0, {result("gpus", CheckKind::passive, signature)}, {}, has_tests})
        .checks[0];
  }

  CheckResult& tests_find(const std::string& signature, const std::string& node = "n1") {
    machines[node].tests = {result("gpu-compute", CheckKind::test, signature)};
    finds("", node);
    return machines[node].tests[0];
  }

  void reaches(const std::string& node, double gflops) {
    CheckResult& test = tests_find("", node);
    for (std::uint8_t bus = 0; bus < 8; ++bus) test.speeds.push_back({gpu(bus), "H100", "gflops", gflops + bus});
  }

  void burn_in(const std::string& node = "n1") { must(send(event::BurnIn{{node_named(node)}, alice})); }
  HealthRecord record(const std::string& node = "n1") { return engine->health(node_named(node)).value(); }
  TestState burn_in_state() { return record().burn_in.value_or(TestRun()).state; }
};

TEST_F(Health, AFaultThatLogsNothingClimbsItsLadderWhileItLasts) {
  finds("gpu-reset-required");
  start();
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Health, ANodeWhoseFaultClearsReturnsWithNoRepair) {
  settings.policy.mode = Mode::approve;
  finds("fabric-not-ready");
  start();
  finds("").outcome = CheckOutcome::unknown;
  pass(10min);
  EXPECT_EQ(state(), NodeState::cordoned) << "a blind check clears nothing";
  start();
  finds("");
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Health, ACheckThatObservesOrCannotTellTakesNoNodeOut) {
  finds("gpu-reset-required").observed = true;
  CheckResult& blind = finds("", "n2");
  blind.outcome = CheckOutcome::unknown;
  blind.detail = "N/A";
  start();
  pass(1h);
  EXPECT_THAT(calls("n1"), IsEmpty());
  EXPECT_THAT(calls("n2"), IsEmpty());
  EXPECT_THAT(story(), HasSubstr("only observes, and fails"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("gpus cannot tell"));
}

TEST_F(Health, AnOverrideHoldsWhileTheSameFaultLastsAndAMuteOnlyUntilItEnds) {
  settings.policy.mode = Mode::approve;
  finds("gpu-reset-required");
  start();
  must(send(event::Release{node_named("n1"), true, alice}));
  must(send(event::MuteSignature{"nvlink-inactive", 1h, alice}));
  finds("nvlink-inactive", "n2");
  pass(59min);
  EXPECT_THAT(calls("n2"), IsEmpty());
  pass(2min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "uncordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
}

TEST_F(Health, APassOfAnotherPartDoesNotClearAnOldFault) {
  fleet_size = 0;
  finds("").covers = {ComponentKind::disk};
  start();
  const Batch old = batch_of("n1", off_bus);
  enrol("n1");
  heartbeat("n1", old);
  pass(1min);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("the agent has no check of that part"));
}

TEST_F(Health, AfterARepairThePartThatFailedIsLoadedAndAFailureClimbs) {
  tests_find("gpu-test-failed");
  start();
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_EQ(tickets.at(1).signature, "gpu-test-failed");
  const Task& task = machines["n1"].tasks.at(0);
  EXPECT_EQ(std::tuple(task.suite, task.focus, task.afresh), std::tuple("standard", ComponentKind::gpu, true));
}

TEST_F(Health, AnAmbiguousFaultWaitsForItsJobAndTheTestsChooseTheRepair) {
  tests_find("gpu-test-failed");
  start();
  run_job("n1");
  finds("gpu-slowed");
  pass(3h);
  EXPECT_THAT(machines["n1"].tasks, IsEmpty());
  EXPECT_THAT(waits_for(), HasSubstr("job 7 (bob) to end, before its tests"));
  machines["n1"].status.jobs.clear();
  pass(50s);
  EXPECT_EQ(machines["n1"].tasks.at(0).focus, std::nullopt);
  tests_find("");
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("validate failed", "reboot succeeded"));
}

TEST_F(Health, ATestThatCannotRunIsNoPassButAnUnrelatedCheckNeedNotRun) {
  tests_find("").outcome = CheckOutcome::unknown;
  tests_find("", "n2");
  CheckResult& drives = finds("", "n2");
  drives = {.name = "nvme", .kind = CheckKind::passive, .covers = {ComponentKind::disk}};
  start();
  log("n1", off_bus);
  log("n2", off_bus);
  pass(1h);
  EXPECT_EQ(state("n1"), NodeState::validating);
  EXPECT_EQ(state("n2"), NodeState::in_service);
}

TEST_F(Health, ANodeThatRestartsUnderLoadHasFailedAndALongSuitePagesNobody) {
  tests_find("");
  machines["n1"].answers = false;
  start();
  burn_in();
  pass(1min);
  must(send(
      event::Report{node_named("n1"),
                    {.boot = "1", .progress = TestProgress{machines["n1"].tasks.at(0).id, 2, 9, "gpu-memory", 2h}}}));
  pass(2h);
  EXPECT_EQ(waits_for(), "test 2 of 9, gpu-memory");
  EXPECT_EQ(story(HistoryKind::page), "");
  reboot("n1");
  EXPECT_EQ(burn_in_state(), TestState::failed);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Health, ANewNodeIsCordonedBeforeItEnrolsAndEntersServiceOnlyByPassing) {
  fleet_size = 0;
  placed("n1");
  tests_find("gpu-wrong-results");
  start();
  EXPECT_THAT(error_of(send(event::BurnIn{{node_named("n1"), node_named("typo")}, alice})),
              HasSubstr("typo has not enrolled"));
  EXPECT_THAT(calls(), IsEmpty());
  burn_in();
  EXPECT_EQ(std::pair(state(), waits_for()), std::pair(NodeState::burn_in, std::string("its agent to enrol")));
  enrol("n1");
  start();
  pass(1h);
  EXPECT_EQ(burn_in_state(), TestState::failed);
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  tests_find("");
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  EXPECT_EQ(machines["n1"].tasks.back().suite, "burn-in");
  EXPECT_EQ(burn_in_state(), TestState::passed);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Health, ABurnInNeedsATestAndUsesNoBudget) {
  settings.policy.limits.fleet.out_of_service = {1};
  start();
  burn_in("n2");
  burn_in("n3");
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(waits_for("n3"), HasSubstr("the agent has no test to run"));
}

TEST_F(Health, ThePolicyCanDeclareEveryNodeThatEnrolsNew) {
  settings.policy.burn_in.at_enrolment = true;
  start();
  EXPECT_EQ(state(), NodeState::burn_in);
}

TEST_F(Health, AnIdleNodeIsTestedInServiceAndOnlyAFailureCordonsIt) {
  settings.policy.idle_tests.every = 2h;
  tests_find("");
  tests_find("", "n2");
  start();
  run_job("n2");
  pass(5h);
  EXPECT_EQ(machines["n1"].tasks.size(), 2);
  EXPECT_TRUE(machines["n1"].tasks.at(0).yields);
  EXPECT_THAT(machines["n2"].tasks, IsEmpty());
  EXPECT_THAT(calls(), IsEmpty());
  tests_find("gpu-wrong-results");
  pass(3h);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Health, AnIdleTestGivesWayWithinASecondAndWhatItFoundBesideAJobDoesNotCount) {
  settings.policy.idle_tests = {1h, "quick", 1};
  for (const char* node : {"n1", "n2"}) {
    tests_find("gpu-slower-than-expected", node);
    machines[node].answers = false;
  }
  start();
  pass(62min);
  EXPECT_THAT(machines["n2"].tasks, IsEmpty()) << "one at once";
  const std::uint64_t task = machines["n1"].tasks.at(0).id;
  run_job("n1");
  must(send(event::Report{node_named("n1"), {.boot = "1", .checks = CheckRun{task, machines["n1"].tests}}}));
  pass(10min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_TRUE(engine->orders(node_named("n2")).task);
  run_job("n2");
  pass(1s);
  EXPECT_FALSE(engine->orders(node_named("n2")).task);
}

TEST_F(Health, ANodeWhoseGpusAreAllSlowIsFoundByItsPeersAcrossARestart) {
  for (const char* node : {"n2", "n3", "n4"}) reaches(node, 600);
  reaches("n5", 570);
  reaches("n1", 480);
  start();
  for (const char* node : {"n2", "n3", "n4", "n5"}) burn_in(node);
  pass(10min);
  start();
  burn_in();
  pass(10min);
  EXPECT_EQ(state("n5"), NodeState::in_service);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
  EXPECT_THAT(tickets.at(1).summary, HasSubstr("in the fleet have a median of 60"));
}

TEST_F(Health, ASlowDeclineIsFoundByTheGpusOwnPast) {
  settings.policy.idle_tests.every = 1h;
  start();
  for (int gflops = 600; gflops > 500 && calls().empty(); gflops -= 10) {
    reaches("n1", gflops);
    pass(61min);
  }
  EXPECT_THAT(story(), HasSubstr("where it used to reach"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Health, NoticesASwappedPartAndAnUpgradeButNotDrivesThatTradeNames) {
  const auto drive = [](const char* name, const char* serial) {
    return Part{{.kind = ComponentKind::disk, .serial = serial, .name = name}};
  };
  finds("").parts = {
      {gpu(1, "old"), "H100", "1"}, {gpu(2, "same"), "H100", "1"}, drive("nvme0", "a"), drive("nvme1", "b")};
  start();
  EXPECT_EQ(story(HistoryKind::part), "");
  finds("").parts = {
      {gpu(1, "new"), "H100", "1"}, {gpu(2, "same"), "H100", "2"}, drive("nvme0", "b"), drive("nvme1", "a")};
  pass(1min);
  EXPECT_EQ(story(HistoryKind::part),
            "agent: GPU 0000:01:00.0 was taken out: H100, serial old, version 1\n"
            "agent: GPU 0000:01:00.0 was swapped, and is now H100, serial new, version 1\n"
            "agent: GPU 0000:02:00.0 went from version 1 to 2\n");
}

TEST_F(Health, ARebootAfterWhichTheGpuIsStillGoneHasFailed) {
  finds("").parts = {{gpu(0x5d, "a")}, {gpu(2, "b")}};
  start();
  log("n1", off_bus);
  finds("").parts = {{gpu(2, "b")}};
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
}

TEST_F(Health, OwnsAPrologsDrainOnlyIfItsHookCausedIt) {
  start();
  for (const char* node : {"n1", "n2"}) {
    machines[node].status = {.cordoned = true, .reason = "Prolog error", .by_script = true};
    log(node, off_bus);
  }
  must(send(event::Report{node_named("n1"), {.boot = "1", .job_refused = true}}));
  machines["n1"].status.by_script = false;
  pass(20min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(calls("n2"), IsEmpty());
}

TEST_F(Health, PagesOnceForTheSchedulersNodesThatHaveNoAgent) {
  settings.lists_nodes = true;
  settings.agentless = {"login*"};
  scheduled = {node_named("login1"), node_named("m1"), node_named("n1")};
  start();
  machines["n2"].up = false;
  pass(1h);
  EXPECT_EQ(story(HistoryKind::page),
            "gpumend: No agent has enrolled on 1 node, so faults there go unseen: m1. 'gpumend agents' lists them\n"
            "gpumend: The agent is silent, so faults go unseen. That alone takes no node out\n");
  EXPECT_EQ(engine->agents("", 100, {}, now).size(), 11);
  EXPECT_EQ(engine->agents("", 100, Presence::missing, now).at(0).name.str(), "m1");
  EXPECT_EQ(engine->agents("m1", 100, Presence::stale, now).at(0).name.str(), "n2");
}

TEST_F(Health, ARetiredNodeThatSomeoneResumesIsPaged) {
  start();
  must(send(event::Retire{node_named("n1"), {"alice", "sold"}}));
  scheduler_error = "there is no such node";
  pass(3h);
  EXPECT_EQ(story(HistoryKind::page), "");
  scheduler_error.clear();
  machines["n1"].status.cordoned = false;
  pass(5min);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("was retired, but takes jobs again"));
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Health, ARetiredNodeStaysCordonedQuietlyAndFreesItsPlaceUntilItIsBurntInAgain) {
  settings.policy.limits.fleet.out_of_service = {1};
  finds("gpu-memory-unrepairable");
  start();
  EXPECT_THAT(error_of(send(event::Retire{node_named("n1"), alice})), HasSubstr("needs a reason"));
  must(send(event::Retire{node_named("n1"), {"alice", "sold"}}));
  EXPECT_EQ(tickets.at(1).state, TicketState::cancelled);
  EXPECT_THAT(error_of(send(event::Release{node_named("n1"), true, alice})), HasSubstr("is retired"));
  machines["n1"].up = false;
  history.clear();
  start();
  pass(48h);
  EXPECT_EQ(story(), "");
  log("n2", off_bus);
  EXPECT_EQ(std::pair(state("n1"), calls("n2").size()), std::pair(NodeState::retired, std::size_t{1}));
  machines["n1"].up = true;
  tests_find("");
  burn_in();
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "cordon", "cordon", "uncordon")) << "each gives a new reason";
}

}  // namespace
}  // namespace gpumend
