#include "engine/fabric_rig.h"

namespace gpumend {
namespace {

TEST_F(InAFabric, APulledLinkIsOneTicketWithBothEndsEvenAfterARestart) {
  placed("spine1") = {.node = node_named("spine1"), .location = {"H1", "Z"}, .gpus = 0};
  begin();
  pulled = {"leaf1:2"};
  start();
  pass(2h);
  ASSERT_EQ(tickets.size(), 1U);
  EXPECT_THAT(tickets[1].instructions, HasSubstr("between port 2 of leaf1 and port 1 of spine1 (hall H1, rack Z)"));
  done();
  pass(10min);
  EXPECT_THAT(story(HistoryKind::ticket), HasSubstr("Reopened ticket 1"));
  pulled.clear();
  pass(15min);
  EXPECT_EQ(std::pair(tickets.size(), tickets[1].state), std::pair(1UL, TicketState::cancelled));
  EXPECT_THAT(changes, IsEmpty());
}

TEST_F(InAFabric, AnUplinkThatCountsErrorsIsDisabledTicketedEnabledAndSwept) {
  with_sweeps();
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
  EXPECT_THAT(join(tickets.at(1).evidence, "\n"), HasSubstr("Optics of leaf1:2: receives -9 dBm"));
  done();
  pass(20min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2", "enable leaf1:2", "port-disable leaf1:2"));
  EXPECT_EQ(tickets.at(1).validation, TestState::failed);
  noisy.clear();
  done();
  pass(20min);
  EXPECT_EQ(tickets.at(1).validation, TestState::passed);
  EXPECT_EQ(fabric_faults.at(1).outcome, "it is sound, and a sweep has passed across it");
  EXPECT_EQ(std::pair(tickets.size(), disabled.size()), std::pair(1UL, 0UL));
}

// n2, under leaf1, is in a partition with a policy of its own.
class WithAPartitionInTheFabric : public InAFabric {
 protected:
  WithAPartitionInTheFabric() {
    rack_up(3, 4);
    for (auto& [name, place] : *inventory) place.network_switch.clear();
    placed("n2").partition = "inference";
    settings.overrides = {{.name = "partition=inference", .partition = "inference", .policy = settings.policy}};
  }
  Policy& partition() { return settings.overrides.front().policy; }
};

TEST_F(WithAPartitionInTheFabric, AnUplinkOfAPartitionThatIsOnlyObservedIsLeftAlone) {
  partition().mode = Mode::observe;
  begin();
  noisy = {"leaf1:2", "leaf2:2"};
  pass(1h);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf2:2"));
  EXPECT_THAT(engine->why(node_named("leaf1"), now).value().because, HasSubstr("partition=inference"));
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForAPersonIfAnyPolicyBehindItSaysSo) {
  partition().mode = Mode::approve;
  settings.policy.approval.proceed = true;
  begin();
  noisy = {"leaf1:2"};
  pass(10h);
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("under the policy for partition=inference"));
  must(send(event::Approve{1, alice}));
  pass(10min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForAWindowOnTheRackBehindIt) {
  begin();
  must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "rack:H1/A", .length = 2h, .by = alice}));
  noisy = {"leaf1:2"};
  pass(1h);
  EXPECT_THAT(changes, IsEmpty());
  pass(90min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForAWindowOnItsHallButItsNeighboursTicketDoesNot) {
  begin();
  must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "hall:H1", .length = 2h, .by = alice}));
  noisy = {"leaf1:2"};
  pulled = {"leaf2:2"};
  pass(1h);
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_EQ(tickets.size(), 1U);
  EXPECT_THAT(engine->why(node_named("leaf1"), now).value().because, HasSubstr("alice's maintenance of hall:H1"));
  pass(90min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForTheBreakerOfARackBehindIt) {
  settings.policy.breaker.quiet = partition().breaker.quiet = 10h;
  begin();
  log("n1", off_bus);
  log("n3", gsp_timeout);
  log("n4", xid(48));
  noisy = {"leaf1:2", "leaf3:4"};
  pass(1h);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf3:4"));
  EXPECT_THAT(engine->why(node_named("leaf1"), now).value().because, HasSubstr("the breaker "));
  must(send(event::CloseBreaker{"1", alice}));
  pass(1h);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf3:4", "port-disable leaf1:2"));
}

TEST_F(InAFabric, ALinkGoesOnAsSoonAsItsHoldEnds) {
  settings.fabric.every = 1h;
  begin();
  must(send(event::Suspend{.scope = "fleet", .by = alice}));
  pulled = {"leaf1:2"};
  pass(70min);
  must(send(event::Resume{.scope = "fleet", .by = alice}));
  pass(1min);
  EXPECT_EQ(tickets.size(), 1U);
  must(send(event::DismissFabricFault{1, alice}));
  EXPECT_THAT(history.back().text, HasSubstr("Closed fault 1 of the fabric: dismissed by alice"));
  EXPECT_EQ(history.back().node, node_named("leaf1"));
}

TEST_F(InAFabric, APortActionIsFollowedToItsEndWhenTheModeBecomesObserve) {
  begin();
  outcome.reset();
  noisy = {"leaf1:2"};
  while (changes.empty()) pass(10s);
  settings.policy.mode = Mode::observe;
  start();
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("port-disable succeeded"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("will not by itself enable leaf1:2"));
  EXPECT_EQ(changes.size() + tickets.size(), 1U);
}

TEST_F(InAFabric, AFaultThatWasStoredWithNoDeadlineGetsOne) {
  begin();
  noisy = {"leaf1:2"};
  pass(15min);
  must(send(event::Suspend{.scope = "fleet", .by = alice}));
  done();
  stored.fabric_faults.at(1).remind_at.reset();
  start();
  pass(3h);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("Fault 1 of the fabric still waits for the end of alice's pause"));
}

TEST_F(InAFabric, UnderAHoldNobodyIsAskedAgainUntilItEnds) {
  settings.policy.mode = Mode::approve;
  begin();
  noisy = {"leaf1:2"};
  pass(20min);
  must(send(event::Suspend{.scope = "fleet", .length = 1h, .by = alice}));
  must(send(event::Approve{1, alice}));
  jobs = std::vector<PlacedJob>{{{.id = "7", .gpus = 512, .started = now - 9h}, {node_named("n1"), node_named("n9")}}};
  pass(50min);
  EXPECT_THAT(outcomes(), ElementsAre("port-disable waiting"));
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("port-disable awaiting-approval"));
}

TEST_F(InAFabric, AnUplinkWaitsWhileNodesUseUpTheConcurrentRepairs) {
  settings.policy.limits.fleet.concurrent_repairs = Budget{1};
  settings.executors[Action::reboot] = 2h;
  begin();
  machines["n9"].obeys = false;
  log("n9", off_bus);
  pass(5min);
  noisy = {"leaf1:2"};
  pass(1h);
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_THAT(engine->why(node_named("leaf1"), now).value().because, HasSubstr("concurrent_repairs allows 1"));
  reboot("n9");
  pass(10min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(InAFabric, ANodeWaitsWhileAPortUsesUpTheConcurrentRepairsEvenAfterARestart) {
  settings.policy.limits.fleet.concurrent_repairs = Budget{1};
  settings.fabric.executors[Action::port_disable].timeout = 30min;
  begin();
  outcome.reset();
  noisy = {"leaf1:2"};
  while (changes.empty()) pass(10s);
  outcome = ActionOutcome::done;
  start();
  log("n9", off_bus);
  pass(15min);
  EXPECT_THAT(waits_for("n9"), HasSubstr("concurrent_repairs allows 1"));
  pass(30min);
  EXPECT_THAT(calls("n9"), testing::Contains("reboot"));
}

TEST_F(InAFabric, AnApprovalOfAPortActionIsAskedAgainOnceALargeJobCrossesTheLink) {
  settings.policy.mode = Mode::approve;
  begin();
  noisy = {"leaf1:2"};
  pass(20min);
  jobs = std::vector<PlacedJob>{{{.id = "7", .gpus = 512, .started = now - 9h}, {node_named("n1"), node_named("n9")}}};
  must(send(event::Approve{1, alice}));
  pass(20min);
  EXPECT_THAT(changes, IsEmpty());
  must(send(event::Approve{1, alice}));
  pass(20min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(InAFabric, AReservationThatItHasNoRecordOfEndsOnlyOnceASweepHasPassed) {
  with_sweeps();
  machines["n1"].reserved = true;
  sweeps_answer = false;
  begin();
  pass(2h);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("n1 takes no jobs"));
  sweeps_answer = true;
  pass(2h);
  EXPECT_THAT(calls(), ElementsAre("unreserve"));
}

TEST_F(InAFabric, APortThatWasDisabledWhileItWasAwayIsPagedOnce) {
  begin();
  disabled = {"leaf2:2"};
  pass(10min);
  EXPECT_EQ(story(HistoryKind::page), "");
  disabled.insert("leaf1:2");
  for (int run = 0; run < 2; ++run) {
    start();
    pass(10min);
  }
  EXPECT_EQ(std::ranges::count(history, HistoryKind::page, &HistoryEntry::kind), 1);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("was away: leaf1:2."));
}

// A pause comes between the decision on the first write of a kind, and its turn.
template <class Write>
class WithAPauseBefore : public InAFabric {
 protected:
  std::optional<Event> answer(const Effect& effect) override {
    if (std::holds_alternative<Write>(effect) && !std::exchange(paused, true)) {
      EXPECT_FALSE(engine->objection_to(effect, now).has_value());
      must(send(event::Suspend{.kind = SuspensionKind::pause, .scope = "fleet", .length = 1h, .by = alice}));
    }
    if (const auto objection = engine->objection_to(effect, now)) return answer_for_dropped(effect, *objection);
    return InAFabric::answer(effect);
  }
  bool paused = false;
};
using WithAPauseBeforeAPortChanges = WithAPauseBefore<effect::ChangePort>;
using WithAPauseBeforeASweep = WithAPauseBefore<effect::StartSweep>;

TEST_F(WithAPauseBeforeAPortChanges, ThePortStaysUpUntilThePauseEnds) {
  begin();
  noisy = {"leaf1:2"};
  pass(50min);
  EXPECT_TRUE(paused);
  EXPECT_THAT(changes, IsEmpty());
  pass(40min);
  EXPECT_THAT(outcomes(), ElementsAre("port-disable cancelled", "port-disable succeeded"));
}

TEST_F(WithAPauseBeforeASweep, NoSweepStartsAndNobodyIsBlamed) {
  with_sweeps(24h);
  begin();
  pass(30min);
  EXPECT_TRUE(paused);
  EXPECT_EQ(sweeps, 0);
  EXPECT_EQ(story(HistoryKind::page), "");
}

TEST_F(InAFabric, UplinksAreDisabledOnlyWhileEnoughRemain) {
  begin();
  noisy = {"leaf1:2", "leaf1:4"};
  pulled = {"leaf1:5"};
  settings.policy.breaker.min_nodes = 10;
  start();
  pass(1h);
  EXPECT_EQ(changes.size(), 1U);
  EXPECT_THAT(story(HistoryKind::ticket), HasSubstr("It carries traffic (it would leave leaf1 with 1 of 4 uplinks)"));
}

TEST_F(InAFabric, ASlowLinkIsResetOnceAndDisabledIfItIsSlowAgain) {
  begin();
  cables.at("leaf1:2").gbits = 100;
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("port-reset succeeded"));
  cables.at("leaf1:2").gbits = 100;
  pass(20min);
  EXPECT_THAT(changes, ElementsAre("port-reset leaf1:2", "port-disable leaf1:2"));
}

TEST_F(InAFabric, TheJobsThatCrossALinkAreItsBlastRadiusAndAnApprovalPassesNoCapacityCheck) {
  jobs = {{{.id = "7", .gpus = 1000, .started = now - 1h}, {node_named("n1"), node_named("n5")}}};
  begin();
  noisy = {"leaf1:2", "leaf3:2"};
  pass(10min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf3:2"));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("GPU-hours are at stake, over the limit"));
  pulled = {"leaf1:4", "leaf1:5"};
  must(send(event::Approve{1, alice}));
  pass(10min);
  EXPECT_EQ(changes.size(), 1U);
}

TEST_F(InAFabric, InModeApproveAPersonDecides) {
  settings.policy.mode = Mode::approve;
  begin();
  noisy = {"leaf1:2", "leaf2:2"};
  pass(5h);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("Repair 1 (port-disable) still needs approval"));
  const std::vector<Explanation> asked = engine->approvals(1, 10, now);
  ASSERT_EQ(asked.size(), 1U);
  EXPECT_EQ(std::pair(asked[0].component.name, asked[0].choices.back().action),
            std::pair(std::string("leaf2:2"), Action::ticket));
  must(send(event::Approve{1, alice}));
  must(send(event::Reject{2, alice}));
  pass(5min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
  EXPECT_THAT(story(), HasSubstr("for repair 1, on the authority of alice"));
  EXPECT_EQ(tickets.size(), 2U);
}

TEST_F(InAFabric, NothingIsTouchedWhileObservingOrPausedOrBlind) {
  with_sweeps(1h);
  settings.policy.mode = Mode::observe;
  begin();
  noisy = {"leaf1:2"};
  pass(1h);
  EXPECT_THAT(story(), HasSubstr("Only observing. The repair for link-errors is: port-disable"));
  settings.policy.mode = Mode::automatic;
  must(send(event::Suspend{.scope = "fleet", .by = alice}));
  start();
  pass(1h);
  EXPECT_EQ(sweeps, 0);
  blind = true;
  pass(6min);
  must(send(event::Resume{.scope = "fleet", .by = alice}));
  pass(1h);
  EXPECT_EQ(changes.size() + tickets.size(), 0U);
}

TEST_F(InAFabric, ADisableThatWasCutOffByACrashIsNotIssuedAgain) {
  begin();
  outcome.reset();
  noisy = {"leaf1:2"};
  while (changes.empty()) pass(10s);
  start();
  pass(1h);
  EXPECT_THAT(outcomes(), ElementsAre("port-disable succeeded"));
  EXPECT_EQ(std::pair(changes.size(), tickets.size()), std::pair(1UL, 1UL));
}

TEST_F(InAFabric, DismissingEnablesThePortAndForgetsWhatIsGone) {
  begin();
  noisy = {"leaf1:2"};
  pulled = {"leaf2:2"};
  pass(15min);
  for (const std::uint64_t id : {1U, 2U}) must(send(event::DismissFabricFault{id, alice}));
  pass(1h);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2", "enable leaf1:2"));
  EXPECT_EQ(engine->fabric(now).open_faults, 0U);
  EXPECT_EQ(engine->fabric(now).links, cables.size() - 1);
}

TEST_F(InAFabric, ADeadSwitchIsOneTicketAndNoRepairOfItsNodes) {
  begin();
  dead = {"leaf1"};
  for (const char* node : {"n1", "n2", "n3", "n4"}) sees_port_down(node);
  pass(3h);
  ASSERT_EQ(tickets.size(), 1U);
  EXPECT_EQ(tickets[1].summary, "the switch leaf1 cannot be reached");
  EXPECT_THAT(repairs, IsEmpty());
  EXPECT_EQ(breakers.begin()->second.scope, "switch:leaf1") << "the topology gives the failure domains";
  dead.clear();
  for (const char* node : {"n1", "n2", "n3", "n4"}) sees_port_down(node, false);
  pass(1h);
  EXPECT_EQ(std::pair(state("n4"), engine->fabric(now).open_faults), std::pair(NodeState::in_service, 0UL));
  EXPECT_EQ(tickets.size(), 1U);
}

TEST_F(InAFabric, LosingEveryUplinkWhereTheToolsRunBlamesNoSpine) {
  begin();
  dead = {"leaf2", "leaf3", "spine1", "spine2"};  // as it looks from leaf1
  pass(20min);
  ASSERT_EQ(tickets.size(), 1U) << story();
  EXPECT_EQ(tickets.at(1).node.str(), "leaf1");
}

TEST_F(InAFabric, ASwitchCanBeLeftAloneByItsName) {
  begin();
  must(send(event::Suspend{SuspensionKind::maintenance, "leaf1", {}, 1h, alice}));
  noisy = {"leaf1:2"};
  pass(50min);
  EXPECT_THAT(changes, IsEmpty());
  pass(30min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf1:2"));
}

TEST_F(InAFabric, UplinksThatHaveLostTheirWidthAreSlowEvenWhenMostHave) {
  for (const char* id : {"leaf1:2", "leaf1:3", "leaf1:4"}) cables.at(id).gbits = 100;
  begin();
  EXPECT_THAT(story(), HasSubstr("leaf1"));
  EXPECT_FALSE(fabric_faults.empty());
}

TEST_F(InAFabric, OnceASwitchsFaultIsDismissedItsLinksAreJudgedOneByOne) {
  begin();
  noisy = {"leaf1:2", "leaf1:3", "leaf2:2", "leaf3:3"};
  pass(1h);
  must(send(event::DismissFabricFault{1, alice}));
  pass(1h);
  EXPECT_EQ(fabric_faults.size(), 1 + noisy.size());
  for (const auto& [id, fault] : fabric_faults) EXPECT_EQ(fault.link.has_value(), id > 1);
}

TEST_F(InAFabric, ErrorsOnManyLinksOfASwitchAreTheSwitchs) {
  begin();
  noisy = {"leaf1:2", "leaf1:3", "leaf2:2", "leaf3:3"};
  pass(1h);
  ASSERT_EQ(tickets.size(), 1U);
  EXPECT_EQ(tickets[1].summary, "the switch spine1 has faults on many of its links at once");
  EXPECT_THAT(changes, IsEmpty());
}

TEST_F(InAFabric, ANodesOwnCableIsOneTicketWhoeverSeesItFirst) {
  begin();
  pulled = {"leaf1:1", "leaf2:1"};
  sees_port_down("n1");
  pass(1h);
  ASSERT_EQ(tickets.size(), 2U);
  EXPECT_THAT(tickets[1].instructions, HasSubstr("between port 1 of leaf1 and port mlx5_0 of n1"));
  EXPECT_THAT(tickets[1].evidence, testing::Contains("Optics of leaf1:1: receives -9 dBm"));
  EXPECT_THAT(tickets[2].instructions, HasSubstr("between port 1 of leaf2 and port mlx5_0 of n5"));
  done(2);
  pass(20min);
  EXPECT_EQ(state("n5"), NodeState::awaiting_technician);
  pulled = {"leaf1:1"};
  done(2);
  pass(20min);
  EXPECT_THAT(calls("n5"), ElementsAre("cordon", "uncordon"));
}

TEST_F(InAFabric, TheLinksOfANodeThatIsOffAreNoFault) {
  begin();
  for (const char* node : {"n1", "n2", "n3", "n4"}) machines[node].up = false;
  pass(20s);
  pulled = {"leaf1:1", "leaf1:6", "leaf1:7", "leaf1:8"};
  pass(1h);
  EXPECT_EQ(tickets.size() + calls().size(), 0U);
}

TEST_F(InAFabric, ASlowNodeReturnsOnlyThroughASweepUnderAReservation) {
  with_sweeps(24h);
  slow(sim::Site::node, "n3");
  begin();
  pass(30min);
  ASSERT_EQ(state("n3"), NodeState::awaiting_technician) << story();
  EXPECT_THAT(calls("n3"), ElementsAre("cordon", "reserve", "uncordon", "cordon", "unreserve"));
  calls("n3").clear();
  slow(sim::Site::node, "");
  done();
  pass(30min);
  EXPECT_EQ(state("n3"), NodeState::in_service);
  EXPECT_THAT(calls("n3"), ElementsAre("reserve", "uncordon", "unreserve"));
  for (const auto& [name, machine] : machines) EXPECT_EQ(machine.calls.empty(), name != "n3");
}

TEST_F(InAFabric, AReservationThatCannotBeEndedDoesNotKeepTheNodeFromBeingRead) {
  with_sweeps(24h);
  slow(sim::Site::node, "n3");
  begin();
  pass(30min);
  ASSERT_EQ(state("n3"), NodeState::awaiting_technician) << story();
  sweeps_answer = false;
  done();
  pass(10min);
  ASSERT_TRUE(machines["n3"].reserved);
  machines["n3"].status = {.cordoned = true, .reason = "by hand"};
  machines["n3"].log_problem = "unreadable";  // so that its validation does not end under that drain
  pass(2min);
  // The restart ends the need for a reservation, and the last read still shows the administrator's drain.
  machines["n3"].status = {};
  calls("n3").clear();
  reboot("n3");
  pass(1min);
  EXPECT_THAT(calls("n3"), ElementsAre("cordon", "unreserve")) << story();
}

TEST_F(WithAPartitionInTheFabric, ANodeWithNoAgentIsNotSweptDuringAWindowOnItsRack) {
  with_sweeps(24h);
  fleet_size = 11;
  machines["n12"].up = false;
  begin();
  pass(10min);
  must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "rack:H1/C", .length = 2h, .by = alice}));
  const int before = sweeps;
  must(send(event::TestFabric{{node_named("n12")}, alice}));
  pass(30min);
  EXPECT_EQ(sweeps, before);
}

TEST_F(InAFabric, ALinkWhoseTicketIsReportedDoneWhileObservingIsEnabledAndValidated) {
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  settings.policy.mode = Mode::observe;
  start();
  noisy.clear();
  must(send(event::FinishTicket{1, alice}));
  start();
  pass(1h);
  EXPECT_THAT(disabled, IsEmpty());
  EXPECT_TRUE(fabric_faults.at(1).closed);
}

TEST_F(InAFabric, ATicketThatWasDoneBeforeTheModeBecameObserveEnablesNothingUntilAPersonAsks) {
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  must(send(event::Suspend{.kind = SuspensionKind::pause, .scope = "fleet", .length = 1min, .by = alice}));
  must(send(event::FinishTicket{1, alice}));
  settings.policy.mode = Mode::observe;
  start();
  pass(1h);
  EXPECT_THAT(disabled, ElementsAre("leaf1:2"));
  EXPECT_THAT(fabric_faults.at(1).waiting_for, HasSubstr("'gpumend fabric dismiss 1'"));
  must(send(event::DismissFabricFault{1, alice}));
  pass(10min);
  EXPECT_THAT(disabled, IsEmpty());
}

TEST_F(InAFabric, NoPortIsEnabledOnASwitchThatIsExcluded) {
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  noisy.clear();
  must(send(
      event::Suspend{.kind = SuspensionKind::exclusion, .scope = "leaf1", .length = 2h, .by = {"alice", "firmware"}}));
  must(send(event::FinishTicket{1, alice}));
  pass(1h);
  EXPECT_THAT(disabled, ElementsAre("leaf1:2"));
  pass(2h);
  EXPECT_THAT(disabled, IsEmpty());
}

TEST_F(InAFabric, AnApprovalFromABackupChangesNoPort) {
  settings.policy.mode = Mode::approve;
  settings.policy.limits.fleet.concurrent_repairs = Budget{0};
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  must(send(event::Approve{1, alice}));
  settings.policy.limits.fleet.concurrent_repairs = Budget{1};
  stored.fleet.mark_restored(1min);
  start();
  pass(30min);
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_EQ(repairs.rbegin()->second.state, RepairState::awaiting_approval);
}

TEST_F(InAFabric, ErrorsThatHaveStoppedClearOnlyOnceTheirWindowIsOverEvenAfterARestart) {
  settings.policy.mode = Mode::approve;
  begin();
  noisy = {"leaf1:2"};
  pass(10min);
  noisy.clear();
  start();
  pass(20min);
  EXPECT_EQ(repairs.at(1).state, RepairState::awaiting_approval);
  pass(2h);
  EXPECT_EQ(fabric_faults.at(1).outcome, "it cleared by itself");
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForAWindowOnARackWhoseNodesHaveNoAgent) {
  fleet_size = 4;
  begin();
  must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "rack:H1/B", .length = 2h, .by = alice}));
  noisy = {"leaf2:2"};
  pass(1h);
  EXPECT_THAT(changes, IsEmpty());
  pass(90min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf2:2"));
}

TEST_F(WithAPartitionInTheFabric, AnUplinkWaitsForAWindowOnTheRackOfItsSpine) {
  for (const char* spine : {"spine1", "spine2"}) {
    placed(spine).location = {"H2", "core"};
    placed(spine).gpus = 0;
  }
  begin();
  must(send(event::Suspend{.kind = SuspensionKind::maintenance, .scope = "rack:H2/core", .length = 2h, .by = alice}));
  noisy = {"leaf2:2"};
  pass(1h);
  EXPECT_THAT(changes, IsEmpty());
  pass(90min);
  EXPECT_THAT(changes, ElementsAre("port-disable leaf2:2"));
}

TEST_F(InAFabric, ASlowEpilogDoesNotEndATestBeforeItsRetests) {
  with_sweeps();
  epilog = 1min;
  begin();
  slow(sim::Site::node, "n5");
  must(send(event::TestFabric{.by = alice}));
  pass(10min);
  EXPECT_THAT(story(HistoryKind::validation), HasSubstr("failed: the node n5 "));
}

TEST_F(InAFabric, SweepsThatNeverAnswerNeitherBlameANodeNorReturnOne) {
  with_sweeps(24h);
  slow(sim::Site::node, "n3");
  start();
  while (state("n3") == NodeState::in_service) pass(10s);
  sweeps_answer = false;
  pass(1h);
  start();
  pass(1h);
  EXPECT_EQ(std::pair(state("n3"), machines["n3"].reserved), std::pair(NodeState::validating, true));
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("still waits for a sweep"));
  must(send(event::Release{node_named("n3"), true, alice}));
  pass(1min);
  EXPECT_FALSE(machines["n3"].reserved);
}

TEST_F(InAFabric, ASlowSwitchIsOneTicketThatOnlyASweepCloses) {
  with_sweeps(1h);
  slow(sim::Site::leaf, "leaf2");
  begin();
  pass(3h);
  ASSERT_EQ(tickets.size(), 1U);
  EXPECT_THAT(tickets[1].summary, HasSubstr("the switch leaf2 is slow"));
  done();
  pass(30min);
  EXPECT_EQ(tickets[1].state, TicketState::open);
  slow(sim::Site::leaf, "");
  done();
  pass(30min);
  EXPECT_EQ(fabric_faults.at(1).state, FabricFaultState::closed);
  for (const auto& [name, machine] : machines) EXPECT_THAT(machine.calls, IsEmpty());
}

TEST_F(InAFabric, BusyNodesAreCoveredOnceTheyFallIdle) {
  with_sweeps(24h);
  for (const char* node : {"n1", "n2", "n3", "n4"}) machines[node].status.jobs = {{.id = "7"}};
  begin();
  FabricSummary summary = engine->fabric(now);
  EXPECT_EQ(std::tuple(summary.nodes_covered, summary.nodes, summary.uplinks_covered, summary.uplinks),
            std::tuple(8, 12, 8, 12));
  for (auto& [name, machine] : machines) machine.status.jobs.clear();
  pass(10min);
  summary = engine->fabric(now);
  EXPECT_EQ(summary.nodes_covered + summary.uplinks_covered, 24U);
  const int so_far = sweeps;
  pass(20h);
  EXPECT_EQ(sweeps, so_far);
  must(send(event::JobUnexplained{"7", {node_named("n1"), node_named("n9")}}));
  pass(1min);
  EXPECT_EQ(fabric_tests.rbegin()->second.reason, "job 7 failed, and its logs do not say why");
}

// `change_port` checks each action as it comes.
TEST_F(InAFabric, NoTroubleBreaksItsRulesAndAllOfItEnds) {
  settings.fabric.every = 2min;
  settings.fabric.max_disabled = 100;
  begin();
  sim::Dice dice(7);
  std::vector<std::string> trunks;
  for (const auto& [id, link] : cables) {
    if (!link.to_host) trunks.push_back(id);
  }
  const auto finish_tickets = [&](std::size_t chance) {
    for (const auto& [id, ticket] : std::map(tickets)) {
      if (ticket.state == TicketState::open && dice.percent(chance)) done(id);
    }
  };
  for (int turn = 0; turn < 1500; ++turn) {
    const std::string& link = dice.one_of(trunks);
    for (std::set<std::string>* trouble : {&noisy, &pulled}) {
      if (trouble->erase(link) == 0 && dice.percent(30)) trouble->insert(link);
    }
    cables.at(link).gbits = dice.percent(20) ? 100 : 400;
    reset_cures = dice.percent(50);
    blind = dice.percent(5);
    outcome = dice.percent(80) ? std::optional(static_cast<ActionOutcome>(dice.percent(80) ? 0 : 1 + dice.below(2)))
                               : std::nullopt;
    if (dice.percent(3)) start();
    finish_tickets(20);
    pass(dice.between(1s, 4min));
  }
  EXPECT_GT(issued.size(), 50U);
  noisy = pulled = {};
  blind = false;
  outcome = ActionOutcome::done;
  for (auto& [id, link] : cables) link.gbits = 400;
  for (int turn = 0; turn < 4; ++turn) {
    finish_tickets(100);
    pass(1h);
  }
  EXPECT_EQ(std::pair(engine->fabric(now).open_faults, disabled.size()), std::pair(0UL, 0UL));
}

}  // namespace
}  // namespace gpumend
