#include "engine/rig.h"

namespace gpumend {
namespace {

using testing::ElementsAre;
using testing::Not;

class NodesComeAndGo : public Rig {
 protected:
  NodesComeAndGo() {
    settings.lists_nodes = true;
    fleet_size = 4;
    for (int i = 1; i <= fleet_size; ++i) {
      scheduled.push_back(node_named(fmt::format("n{}", i)));
      machines[scheduled.back().str()].firmware_id = fmt::format("machine-{}", i);
    }
  }

  void start_with_ticket() {
    settings.executors.clear();
    start();
    log("n1", off_bus);
    pass(2min);
    ASSERT_EQ(state(), NodeState::awaiting_technician);
    history.clear();
  }
  void leave(Membership membership) {
    n1().membership = membership;
    n1().up = false;
    if (membership == Membership::deleted) n1().status = {};
  }
  void come_back() {
    if (std::exchange(n1().membership, Membership::present) == Membership::deleted) ++n1().records;
    n1().begin_new_boot();
  }
  // As an agent with no credential does, it tries until it is let in.
  bool try_to_enrol() {
    for (int tries = 0; tries < 3; ++tries) {
      if (send(event::Enrol{node_named("n1"), n1().log_end(), n1().firmware_id})) return n1().up = true;
      must(send(event::EnrolmentRefused{node_named("n1"), n1().boot_id()}));
      pass(5s);
    }
    return false;
  }
  std::vector<std::string> listed(bool all = false) {
    std::vector<std::string> names;
    for (const NodeSummary& each : engine->summaries("", 100, all, now)) names.push_back(each.name.str());
    return names;
  }
  // Only n2 has a network that installs anything.
  void acting(const effect::Act& act) override {
    if (act.action == Action::reprovision && act.node.str() == "n2") machines["n2"].installation = "second";
  }
  std::string pages() { return story(HistoryKind::page); }
  Explanation why() { return *engine->why(node_named("n1"), now); }
  Machine& n1() { return machines["n1"]; }
};

TEST_F(NodesComeAndGo, ANodeThatHasLeftIsNotSilentAndIsListedOnlyWhenAskedFor) {
  start();
  for (const Membership how : {Membership::deleted, Membership::powered_down}) {
    leave(how);
    pass(48h);
    EXPECT_EQ(pages(), "");
    EXPECT_EQ(name_of(state()), name_of(how));
    EXPECT_THAT(listed(), ElementsAre("n2", "n3", "n4"));
    EXPECT_EQ(listed(true).size(), 4U);
    EXPECT_EQ(engine->overview(now).nodes, 3U);
    EXPECT_EQ(engine->agents("", 100, std::nullopt, now).size(), 3U);

    come_back();
    n1().up = true;
    pass(1min);
    EXPECT_EQ(state(), NodeState::in_service);
    EXPECT_EQ(pages(), "");
  }
}

TEST_F(NodesComeAndGo, ANodeThatComesBackWithoutItsAgentIsSilent) {
  start();
  leave(Membership::powered_down);
  pass(1h);
  come_back();
  pass(5min);
  EXPECT_THAT(pages(), HasSubstr("The agent is silent"));
}

TEST_F(NodesComeAndGo, APoweredDownNodeThatHasNeverEnrolledIsNotMissing) {
  scheduled.push_back(node_named("cloud1"));
  machines["cloud1"].membership = Membership::powered_down;
  machines["cloud1"].up = false;
  start();
  pass(1h);
  EXPECT_EQ(pages(), "");
}

TEST_F(NodesComeAndGo, ADeletedNodeGivesUpItsTicketAndItsPlaceInTheBudget) {
  settings.policy.limits.fleet.out_of_service = {1};
  start_with_ticket();
  leave(Membership::deleted);
  pass(48h);
  EXPECT_EQ(pages(), "");
  EXPECT_EQ(tickets.at(1).state, TicketState::cancelled);
  EXPECT_FALSE(outages.at(1).returned);
  EXPECT_TRUE(engine->overview(now).incidents.empty());
  log("n2", off_bus);
  EXPECT_TRUE(machines["n2"].status.cordoned);
}

TEST_F(NodesComeAndGo, TheSameMachineComesBackWithItsFaultEvenAfterARestartAndWithNoCredential) {
  start_with_ticket();
  leave(Membership::deleted);
  pass(1h);
  start();
  come_back();
  ASSERT_TRUE(try_to_enrol());
  pass(1min);
  EXPECT_TRUE(n1().status.cordoned);
  EXPECT_THAT(story(), Not(HasSubstr("A new machine")));
  pass(1h);
  EXPECT_EQ(state(), NodeState::awaiting_technician) << "a restart does not stand in for the technician's work";
  must(send(event::FinishTicket{2, alice}));
  pass(1h);
  EXPECT_FALSE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, AFaultFollowsItsMachineToANewNameBeforeTheOldOneIsDeleted) {
  scheduled.push_back(node_named("n9"));
  machines["n9"].up = false;
  start_with_ticket();
  n1().up = false;
  pass(2min);
  machines["n9"].firmware_id = n1().firmware_id;
  machines["n9"].begin_new_boot();
  machines["n9"].up = true;
  enrol("n9");
  pass(1h);
  EXPECT_EQ(state("n9"), NodeState::awaiting_technician);
  EXPECT_TRUE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, AFaultFollowsNoMachineThatOnlySharesItsId) {
  scheduled.push_back(node_named("n9"));
  machines["n9"].up = false;
  start_with_ticket();
  machines["n9"].firmware_id = n1().firmware_id;
  machines["n9"].begin_new_boot();
  machines["n9"].up = true;
  enrol("n9");
  pass(1h);
  EXPECT_EQ(state("n9"), NodeState::in_service);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(NodesComeAndGo, AFaultFollowsItsMachineThoughAnotherHasTakenItsName) {
  scheduled.push_back(node_named("n9"));
  machines["n9"].up = false;
  start_with_ticket();
  leave(Membership::deleted);
  pass(2min);
  come_back();
  machines["n9"].firmware_id = std::exchange(n1().firmware_id, "another");
  ASSERT_TRUE(try_to_enrol());
  pass(1h);
  start();
  machines["n9"].up = true;
  enrol("n9");
  pass(1h);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_EQ(state("n9"), NodeState::awaiting_technician);
  EXPECT_THAT(story(), HasSubstr("was once n1"));
}

TEST_F(NodesComeAndGo, AFaultyMachineThatGetsItsNameBackHasItsFaultAgain) {
  start_with_ticket();
  for (const char* machine : {"another", "machine-1"}) {
    leave(Membership::deleted);
    pass(2min);
    come_back();
    n1().firmware_id = machine;
    ASSERT_TRUE(try_to_enrol());
    pass(1h);
  }
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(NodesComeAndGo, ANewInstanceThatNobodySawComeOwesNoTicketButANewMainboardDoes) {
  start_with_ticket();
  for (const bool is_instance : {false, true}) {
    n1().up = false;
    pass(2min);
    n1().begin_new_boot();
    n1().firmware_id += "+";
    if (is_instance) n1().status.instance_started = now;
    history.clear();
    ASSERT_TRUE(try_to_enrol());
    pass(2min);
    EXPECT_EQ(state(), is_instance ? NodeState::in_service : NodeState::awaiting_technician);
    EXPECT_EQ(pages(), "");
  }
}

TEST_F(NodesComeAndGo, AProvidersTicketDoubtsTheInventorysIdOnceTheMachineIsAnother) {
  for (const NodeName& name : scheduled) placed(name.str()).provider = "AWS";
  placed("n1").instance_id = "i-1";
  start_with_ticket();
  EXPECT_THAT(tickets.at(1).instructions, Not(HasSubstr("Check the instance id")));
  leave(Membership::deleted);
  pass(2min);
  come_back();
  n1().firmware_id = "another";
  ASSERT_TRUE(try_to_enrol());
  pass(1min);
  log("n1", off_bus);
  pass(2min);
  EXPECT_THAT(tickets.at(2).instructions, HasSubstr("Check the instance id"));
}

TEST_F(NodesComeAndGo, APersonsMarkThatARestartWouldLiftIsSecuredFirstAndStaysTheirs) {
  n1().status = {.cordoned = true, .reason = "bad PSU", .shows_reason = true, .restart_may_lift = true};
  start();
  log("n1", off_bus);
  pass(1min);
  must(send(event::Approve{1, alice}));
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_EQ(n1().status.reason, "bad PSU");
  EXPECT_THAT(pages(), HasSubstr("whoever cordoned it to lift that ('bad PSU')"));
}

TEST_F(NodesComeAndGo, ANodeThatIsReleasedByForceIsNotCalledSound) {
  n1().status = {.cordoned = true, .reason = "bad PSU"};
  start();
  log("n1", off_bus);
  must(send(event::Release{node_named("n1"), true, alice}));
  pass(1min);
  EXPECT_THAT(pages(), testing::AllOf(HasSubstr("no longer holds the node"), Not(HasSubstr("sound"))));
}

TEST_F(NodesComeAndGo, ATechnicianIsStoppedOnlyIfALostCordonLetsAJobIn) {
  start_with_ticket();
  n1().status = {.lifts_cordons = "an operator's pod"};
  pass(1min);
  EXPECT_THAT(pages(), Not(HasSubstr("Ticket 1")));
  n1().status = {.lifts_cordons = "an operator's pod"};
  run_job("n1");
  pass(1min);
  EXPECT_THAT(pages(), HasSubstr("Ticket 1 must wait"));
}

TEST_F(NodesComeAndGo, TheReasonSaysWhetherTheNodeIsRetiredOnAnyScheduler) {
  start_with_ticket();
  must(send(event::Retire{node_named("n1"), {"alice", "sold"}}));
  pass(1min);
  EXPECT_THAT(n1().status.reason, HasSubstr("retired"));
  run_job("n1");
  must(send(event::BurnIn{{node_named("n1")}, alice}));
  pass(1min);
  EXPECT_THAT(n1().status.reason, HasSubstr("burn-in"));
}

TEST_F(NodesComeAndGo, ANewMachineEnrolsByItselfAndOwesNothing) {
  start_with_ticket();
  for (const Membership how : {Membership::deleted, Membership::powered_down}) {
    leave(how);
    pass(1h);
    come_back();
    pass(2min);  // its node is back before its agent is
    n1().firmware_id += "+";
    ASSERT_TRUE(try_to_enrol());
    pass(1min);
    EXPECT_EQ(state(), NodeState::in_service);
    EXPECT_FALSE(n1().status.cordoned);
    EXPECT_TRUE(engine->find(node_named("n1"))->faults.empty());
    EXPECT_EQ(tickets.rbegin()->second.state, TicketState::cancelled);
    EXPECT_EQ(pages(), "");
    log("n1", off_bus);
    pass(2min);
    EXPECT_EQ(state(), NodeState::awaiting_technician);
    history.clear();
  }
}

TEST_F(NodesComeAndGo, ANewMachineEnrolsEvenIfNobodySawTheOldOneGo) {
  start();
  leave(Membership::deleted);
  come_back();
  n1().firmware_id = "another";
  EXPECT_TRUE(try_to_enrol());
  EXPECT_EQ(pages(), "");
}

TEST_F(NodesComeAndGo, TheNewMachinesPartsAreRecordedAsNew) {
  const auto report_gpu = [&](const std::string& serial) {
    const Part gpu{{.kind = ComponentKind::gpu, .pci = PciAddress{0, 0x1a}, .serial = serial}};
    n1().health = HealthReport{.sequence = 1,
                               .checks = {{.name = "gpus", .outcome = CheckOutcome::pass, .parts = std::vector{gpu}}}};
  };
  report_gpu("OLD");
  start();
  leave(Membership::deleted);
  pass(5min);
  come_back();
  n1().firmware_id = "another";
  report_gpu("NEW");
  ASSERT_TRUE(try_to_enrol());
  pass(1min);
  EXPECT_THAT(story(HistoryKind::part),
              testing::AllOf(HasSubstr("left with the old machine: serial OLD"), HasSubstr("was added: serial NEW")));
  EXPECT_EQ(engine->health(node_named("n1")).value_or(HealthRecord()).parts.size(), 1U);
}

TEST_F(NodesComeAndGo, WithoutTheSchedulersWordAnAgentIsRefusedAndTheNodeIsShownUnwatched) {
  start();
  n1().up = false;
  n1().begin_new_boot();
  pass(40s);
  EXPECT_FALSE(try_to_enrol());
  EXPECT_THAT(pages(), HasSubstr("gpumend reenrol n1"));
  EXPECT_EQ(engine->agents("", 1, std::nullopt, now).front().state, Presence::stale);
}

TEST_F(NodesComeAndGo, NobodyCanClaimTheNameOfANodeThatIsStillDown) {
  start();
  leave(Membership::powered_down);
  pass(5min);
  n1().begin_new_boot();
  EXPECT_FALSE(try_to_enrol());
}

TEST_F(NodesComeAndGo, ADeletedNodeWhoseAgentStillReportsKeepsItsTicketAndPages) {
  start_with_ticket();
  leave(Membership::deleted);
  n1().up = true;
  pass(10min);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
  EXPECT_THAT(pages(), HasSubstr("gpumend remove n1"));
}

TEST_F(NodesComeAndGo, PowerSavingOverridesNothing) {
  start_with_ticket();
  leave(Membership::powered_down);
  n1().status = {.lifts_cordons = "power saving"};
  pass(48h);
  EXPECT_TRUE(n1().status.cordoned);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
  EXPECT_THAT(story(), HasSubstr("power saving may have lifted it"));
  EXPECT_EQ(pages(), "");
  EXPECT_EQ(listed().size(), 4U);
}

TEST_F(NodesComeAndGo, ARepairOfAPoweredDownNodeWaitsAndSaysSoOnce) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  leave(Membership::powered_down);
  pass(1min);
  history.clear();
  must(send(event::Approve{1, alice}));
  pass(48h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot waiting"));
  EXPECT_THAT(waits_for(), HasSubstr("power it up"));
  EXPECT_EQ(std::ranges::count(history, HistoryKind::page, &HistoryEntry::kind), 1);
}

TEST_F(NodesComeAndGo, ARetiredNodeIsDrainedAgainBeforePowerSavingHasStartedIt) {
  settings.silence = 10min;
  start();
  must(send(event::Retire{node_named("n1"), {"alice", "sold"}}));
  pass(1min);
  n1().status = {.lifts_cordons = "power saving"};
  pass(1min);
  EXPECT_TRUE(n1().status.cordoned);
  EXPECT_THAT(pages(), HasSubstr("'gpumend burn-in n1'"));
}

TEST_F(NodesComeAndGo, ARetiredNodeIsKeptCordonedEvenDuringAPause) {
  start();
  must(send(event::Retire{node_named("n1"), {"alice", "sold"}}));
  must(send(event::Suspend{.kind = SuspensionKind::pause, .scope = "fleet", .by = alice}));
  pass(1min);
  n1().status = {.lifts_cordons = "power saving"};
  pass(1min);
  EXPECT_TRUE(n1().status.cordoned);
}

// A report that was held up makes the node seem to have restarted, and its agent then loses its credential.
class AfterALateReport : public NodesComeAndGo {
 protected:
  void fail_and_seem_to_restart() {
    settings.policy.mode = Mode::approve;
    start();
    const std::string first_boot = n1().boot_id();
    reboot("n1");
    pass(1min);
    log("n1", off_bus);
    n1().up = false;
    pass(3min);
    must(send(event::Report{node_named("n1"), {.boot = first_boot}}));
    ASSERT_EQ(state(), NodeState::validating);
  }
};

TEST_F(AfterALateReport, EnrollingInTheBootThatHadTheFaultIsNoRestart) {
  fail_and_seem_to_restart();
  must(send(event::AllowEnrolment{node_named("n1"), alice}));
  ASSERT_TRUE(try_to_enrol());
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(waits_for(), HasSubstr("approv"));
}

TEST_F(AfterALateReport, AMachineWithNoIdIsKnownByItsBoot) {
  n1().firmware_id.clear();
  fail_and_seem_to_restart();
  ++n1().records;
  pass(2min);
  ASSERT_TRUE(try_to_enrol());
  pass(1h);
  EXPECT_THAT(story(), Not(HasSubstr("A new machine")));
  EXPECT_TRUE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, ANodeThatIsMadeAnewDuringItsRebootIsCordonedAndItsNewMachineCuresNothing) {
  start();
  n1().obeys = false;
  log("n1", off_bus);
  pass(3min);
  ASSERT_EQ(state(), NodeState::repairing);
  leave(Membership::deleted);
  come_back();
  pass(30s);
  EXPECT_TRUE(n1().status.cordoned);
  n1().firmware_id = "another";
  ASSERT_TRUE(try_to_enrol());
  pass(1min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled"));
  EXPECT_FALSE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, AQuestionStaysOpenWhileItsNodeRegistersAnew) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  n1().up = false;
  ++n1().records;
  pass(90s);
  n1().up = true;
  pass(1min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
}

TEST_F(NodesComeAndGo, NodesThatWakeWithAFaultStayWithinTheBudget) {
  settings.policy.mode = Mode::approve;
  settings.policy.limits.fleet.out_of_service = {1};
  start();
  for (auto& [name, machine] : machines) machine.membership = Membership::powered_down;
  pass(2min);
  for (auto& [name, machine] : machines) {
    machine.membership = Membership::present;
    log(name, name == "n1" ? gsp_timeout : name == "n2" ? off_bus : xid(13));
  }
  pass(2min);
  EXPECT_EQ(std::ranges::count_if(machines, [](const auto& each) { return each.second.status.cordoned; }), 1);
}

TEST_F(NodesComeAndGo, AProgramThatLiftsTheCordonIsOverruledWithAPage) {
  start_with_ticket();
  n1().status = {.lifts_cordons = "an operator's pod"};
  pass(1min);
  EXPECT_TRUE(n1().status.cordoned);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
  EXPECT_THAT(pages(), HasSubstr("gpumend release n1 --force"));
}

TEST_F(NodesComeAndGo, APersonsOverridePagesWithTheFaultAndTheTicket) {
  const auto names_both = testing::AllOf(HasSubstr("has not been repaired"), HasSubstr("[gpu-off-bus]. Ticket "));
  start_with_ticket();
  n1().status = {};
  pass(1min);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_THAT(pages(), names_both);

  log("n1", off_bus);
  pass(2min);
  history.clear();
  must(send(event::Release{node_named("n1"), true, alice}));
  EXPECT_THAT(pages(), testing::AllOf(names_both, HasSubstr("alice released")));
}

TEST_F(NodesComeAndGo, TheReasonNamesTheTicketAndIsPutBackOverTheSchedulersOwn) {
  n1().status.shows_reason = true;
  start_with_ticket();
  const std::string reason = n1().status.reason;
  EXPECT_THAT(reason, testing::StartsWith("gpumend: ticket 1 for gpu-off-bus"));

  n1().status.reason = "gres/gpu count too low (7 < 8)";
  n1().status.reason_edit = ReasonEdit::replaced;
  n1().status.unfit = "a GPU is not registered";
  pass(1min);
  EXPECT_EQ(n1().status.reason, reason);
  EXPECT_THAT(story(), HasSubstr("count too low"));

  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  EXPECT_THAT(n1().status.reason, testing::StartsWith("gpumend: gpu-off-bus"));
  EXPECT_THAT(waits_for(), HasSubstr("a GPU is not registered"));
  n1().status.unfit.clear();
  pass(1min);
  EXPECT_FALSE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, WhatTheSchedulerWritesOverAPersonsReasonStaysTheirs) {
  n1().status = {.cordoned = true, .reason = "bad fan", .shows_reason = true};
  start_with_ticket();
  n1().status.reason = "Kill task failed";
  n1().status.reason_edit = ReasonEdit::replaced;
  pass(10min);
  EXPECT_TRUE(calls().empty());
}

TEST_F(NodesComeAndGo, ADrainThatTheSchedulerMadeFirstIsTakenOverOnlyOnceAPersonApproves) {
  n1().status = {
      .cordoned = true, .reason = "Kill task failed", .shows_reason = true, .reason_edit = ReasonEdit::replaced};
  start();
  log("n1", off_bus);
  pass(48h);
  EXPECT_TRUE(calls().empty());
  EXPECT_THAT(pages(), HasSubstr("the scheduler cordoned the node by itself ('Kill task failed')"));

  must(send(event::Approve{1, alice}));
  pass(1h);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_FALSE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, AnApprovalHandsOverNoDrainThatAPersonWasSeenToMake) {
  n1().status = {.cordoned = true, .reason = "bad fan", .shows_reason = true};
  start();
  log("n1", off_bus);
  pass(2min);
  n1().status.reason = "Kill task failed";
  n1().status.reason_edit = ReasonEdit::replaced;
  pass(2min);
  must(send(event::Approve{1, alice}));
  pass(1h);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_EQ(n1().status.reason, "Kill task failed");
}

TEST_F(NodesComeAndGo, WithNoApprovalTheSchedulersEarlierDrainStaysAndAPersonIsToldToLiftIt) {
  n1().status = {
      .cordoned = true, .reason = "Kill task failed", .shows_reason = true, .reason_edit = ReasonEdit::replaced};
  start_with_ticket();
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  EXPECT_TRUE(calls().empty());
  EXPECT_THAT(pages(), HasSubstr("lift it in the scheduler"));
}

TEST_F(NodesComeAndGo, ACordonThatTheSchedulerBeginsToHideIsWrittenOnceMore) {
  start_with_ticket();
  const std::size_t before = calls().size();
  leave(Membership::powered_down);
  n1().status = {};
  n1().hidden = true;
  pass(1h);
  EXPECT_THAT(n1().status.reason, testing::StartsWith("gpumend: "));
  EXPECT_EQ(calls().size(), before + 1);
  EXPECT_EQ(pages(), "");
}

TEST_F(NodesComeAndGo, APersonsCordonIsNotWrittenOverWhenTheSchedulerHidesIt) {
  n1().status = {.cordoned = true, .reason = "bad fan", .shows_reason = true};
  start_with_ticket();
  leave(Membership::powered_down);
  n1().hidden = true;
  pass(1h);
  EXPECT_TRUE(calls().empty());
  EXPECT_THAT(why().because, HasSubstr("bad fan"));
}

TEST_F(NodesComeAndGo, AFaultThatWasOverriddenIsStillNamedUntilTheNextBoot) {
  start_with_ticket();
  n1().status = {};
  pass(2min);
  EXPECT_THAT(why().because, HasSubstr("unrepaired: GPU"));
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(2min);
  EXPECT_THAT(story(HistoryKind::page),
              HasSubstr("asked for a ticket. It had been returned with this fault unrepaired: GPU"));

  reboot("n1");
  must(send(event::FinishTicket{2, alice}));
  pass(1h);
  EXPECT_THAT(why().because, HasSubstr("no fault"));
}

TEST_F(NodesComeAndGo, AFaultyMachineThatEnrolsUnderANewNameBringsItsFaultAlong) {
  start_with_ticket();
  leave(Membership::deleted);
  scheduled.push_back(node_named("m1"));
  scheduled.push_back(node_named("m2"));
  pass(5min);
  must(send(event::Enrol{node_named("m2"), machines["m2"].log_end(), "another machine"}));
  must(send(event::Enrol{node_named("m1"), machines["m1"].log_end(), n1().firmware_id}));
  pass(2min);
  EXPECT_TRUE(machines["m1"].status.cordoned);
  EXPECT_FALSE(machines["m2"].status.cordoned);
  EXPECT_THAT(why().because, HasSubstr("renamed to m1"));
}

TEST_F(NodesComeAndGo, AFirmwareIdThatSeveralMachinesShareBringsNoFaultAlong) {
  machines["n2"].firmware_id = n1().firmware_id;
  start_with_ticket();
  leave(Membership::deleted);
  scheduled.push_back(node_named("m1"));
  pass(5min);
  must(send(event::Enrol{node_named("m1"), machines["m1"].log_end(), n1().firmware_id}));
  pass(2min);
  EXPECT_FALSE(machines["m1"].status.cordoned);
}

TEST_F(NodesComeAndGo, ARestartCancelsAnOrderedRepairEvenIfABurnInIsToFollowIt) {
  start();
  leave(Membership::powered_down);
  pass(5min);
  n1().membership = Membership::present;
  pass(90s);
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  must(send(event::BurnIn{{node_named("n1")}, alice}));
  ASSERT_EQ(state(), NodeState::in_service) << "it waits for its agent";
  n1().up = true;
  reboot("n1");
  pass(5min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled"));
  EXPECT_THAT(story(), HasSubstr("Its burn-in begins"));
}

TEST_F(NodesComeAndGo, ACordonThatARestoreHasForgottenIsFoundOnceTheSchedulerShowsTheNodeAgain) {
  start();
  n1().status = {.cordoned = true, .reason = "gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)"};
  leave(Membership::powered_down);
  n1().hidden = true;
  stored.fleet.restored = true;
  start();
  pass(10min);
  come_back();
  pass(5min);
  EXPECT_THAT(story(), HasSubstr("took it back"));
}

TEST_F(NodesComeAndGo, ARemovedNodeKeepsItsCordonAndNeedsAPersonToComeBack) {
  start_with_ticket();
  EXPECT_THAT(send(event::Remove{node_named("n1"), alice}).error().message, HasSubstr("is reporting"));
  n1().up = false;
  pass(1min);
  must(send(event::Remove{node_named("n1"), alice}));
  pass(48h);
  EXPECT_EQ(pages(), "");
  EXPECT_EQ(state(), NodeState::removed);
  EXPECT_TRUE(n1().status.cordoned);
  EXPECT_FALSE(send(event::ChooseRepair{node_named("n1"), Action::validate, alice}));
  EXPECT_FALSE(try_to_enrol());
  EXPECT_THAT(pages(), HasSubstr("Yet an agent runs under this name"));

  must(send(event::AllowEnrolment{node_named("n1"), alice}));
  ASSERT_TRUE(try_to_enrol());
  pass(2min);
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(NodesComeAndGo, WhatTheChecksFindCountsAgainIfTheOldNameEnrolsAfterARename) {
  n1().firmware_id.clear();  // with an id, the node would simply be renamed back
  const Signal found{.signature = "gpu-ecc-counted", .component = {.kind = ComponentKind::gpu}, .text = "found"};
  n1().health = {
      .checks = {{.name = "gpus", .outcome = CheckOutcome::fail, .kind = CheckKind::passive, .signals = {found}}}};
  scheduled.push_back(node_named("m1"));
  settings.policy.mode = Mode::observe;
  start();
  pass(2min);
  n1().up = false;
  must(send(event::Rename{node_named("n1"), node_named("m1"), alice}));

  settings.policy.mode = Mode::approve;
  start();
  must(send(event::AllowEnrolment{node_named("n1"), alice}));
  ASSERT_TRUE(try_to_enrol());
  pass(2min);
  EXPECT_TRUE(n1().status.cordoned);
}

TEST_F(NodesComeAndGo, AFaultFollowsTheNodeToItsNewName) {
  start_with_ticket();
  const event::Rename rename{node_named("n1"), node_named("m1"), alice};
  EXPECT_THAT(send(rename).error().message, HasSubstr("open incident"));
  leave(Membership::deleted);
  pass(2min);
  EXPECT_THAT(send(event::Rename{node_named("n1"), node_named("n2"), alice}).error().message,
              HasSubstr("another machine"));

  EXPECT_THAT(send(rename).error().message, HasSubstr("Rename the node there first"));
  scheduled.push_back(node_named("m1"));
  pass(1min);
  machines["m1"].firmware_id = n1().firmware_id;
  machines["m1"].position = n1().position;
  must(send(rename));
  EXPECT_EQ(engine->summary(node_named("m1"), now).value_or(NodeSummary()).agent, Presence::stale);
  enrol("m1");
  pass(2min);
  EXPECT_EQ(state("m1"), NodeState::awaiting_technician);
  EXPECT_THAT(listed(), ElementsAre("m1", "n2", "n3", "n4"));
  must(send(rename));  // which changes nothing more
  EXPECT_THAT(send(event::Rename{node_named("n1"), node_named("n2"), alice}).error().message,
              HasSubstr("was renamed to m1"));
}

TEST_F(NodesComeAndGo, ARentedNodesTicketIsForItsProvider) {
  placed("n1").provider = "AWS";
  placed("n1").instance_id = "i-0abc";
  start_with_ticket();
  EXPECT_THAT(tickets.at(1).instructions, testing::AllOf(HasSubstr("the support of AWS"), HasSubstr("i-0abc"),
                                                         HasSubstr("Xid"), Not(HasSubstr("Go to"))));
  EXPECT_THAT(waits_for(), HasSubstr("the support of AWS"));
}

TEST_F(NodesComeAndGo, AnOverrideMatchesAnyOfTheSchedulersPartitionsAlsoAfterARestart) {
  settings.overrides = {{.name = "partition=serving", .partition = "serving", .policy = settings.policy}};
  settings.overrides.front().policy.mode = Mode::approve;
  n1().partitions = {"debug", "serving"};
  machines["n2"].partitions = {"debug"};
  start();
  scheduled.clear();
  start();
  log("n1", off_bus);
  log("n2", gsp_timeout);
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot succeeded"));
}

TEST_F(NodesComeAndGo, ABootFromTheOldDiskConfirmsNoReprovision) {
  settings.executors = {{Action::reprovision, 20min}};
  settings.executor_kinds = {{Action::reprovision, ExecutorKind::bmc}};
  settings.bmc_address = "bmc-{host}";
  n1().installation = machines["n2"].installation = "first";
  start();
  for (const char* node : {"n1", "n2"}) {
    must(send(event::ChooseRepair{
        node_named(node), Action::reprovision, {"alice", "now"}, true, {fmt::format("wipe {}", node)}}));
  }
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("reprovision failed", "reprovision succeeded"));
}

}  // namespace
}  // namespace gpumend
