// The parts of the fleet's and the nodes' state, each by itself.

#include "engine/fleet/budgets.h"
#include "engine/fleet/holds.h"
#include "engine/fleet/outputs.h"
#include "engine/fleet/scheduler_exchange.h"
#include "engine/state/cordon.h"
#include "engine/state/signal_set.h"
#include "support/support.h"

namespace gpumend {
namespace {

constexpr Time noon = Time(1000h);

const Suspension* in_force_on(const Holds& holds, std::string_view scope, Time time) {
  return holds.in_force(std::nullopt, {&scope, 1}, time);
}

TEST(HoldsAlone, AHoldCoversItsScopeForItsTimeAndNoOther) {
  Holds holds;
  must(holds.suspend({SuspensionKind::maintenance, "rack:A", noon + 1h, noon + 2h}, {}, noon));
  EXPECT_EQ(in_force_on(holds, "rack:A", noon), nullptr);
  EXPECT_NE(in_force_on(holds, "rack:A", noon + 90min), nullptr);
  EXPECT_EQ(in_force_on(holds, "rack:B", noon + 90min), nullptr);
  EXPECT_EQ(in_force_on(holds, "rack:A", noon + 2h), nullptr);
}

TEST(HoldsAlone, AShorterPauseDoesNotShortenOneThatIsInForce) {
  Holds holds;
  must(holds.suspend({SuspensionKind::pause, "fleet", noon, noon + 5h}, {}, noon));
  must(holds.suspend({SuspensionKind::pause, "fleet", noon, noon + 1h}, {}, noon));
  EXPECT_NE(in_force_on(holds, "fleet", noon + 3h), nullptr);
}

TEST(HoldsAlone, OnlyTheRowsThatHaveChangedAreStored) {
  Holds holds({{1, {SuspensionKind::exclusion, "node:a", noon}}, {2, {SuspensionKind::exclusion, "node:b", noon}}}, {});
  must(holds.resume(SuspensionKind::exclusion, "node:a", {}, noon));
  must(holds.suspend({SuspensionKind::pause, "fleet", noon}, {}, noon));
  Step step;
  holds.save_changes(step);
  EXPECT_THAT(step.suspensions_dropped, ElementsAre(1));
  ASSERT_EQ(step.suspensions.size(), 1U);
  EXPECT_EQ(step.suspensions[0].id, 3U);
}

TEST(HoldsAlone, AnOrderIsRefusedIfThePersonHasNotSeenAllHoldsOfItsScope) {
  Holds holds;
  must(holds.suspend({SuspensionKind::pause, "fleet", noon, {}, "bob"}, {}, noon));
  EXPECT_FALSE(holds.resume(SuspensionKind::pause, "fleet", std::vector<Suspension>(), noon));
  EXPECT_TRUE(holds.resume(SuspensionKind::pause, "fleet", holds.suspensions(noon), noon));
}

class BudgetsAlone : public testing::Test {
 protected:
  BudgetsAlone() {
    policy.limits.fleet = {Budget{2}, Budget{3}};
    policy.limits.per[ScopeKind::rack] = {Budget{1}, std::nullopt};
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::array<FailureDomain, 2> domains{
          {{ScopeKind::fleet, "fleet"}, {ScopeKind::rack, i < 2 ? "rack:A" : "rack:B"}}};
      budgets.join(members.at(i), domains);
    }
  }

  std::vector<std::string> full_for(std::size_t member, BudgetKind kind) {
    const PolicyInForce in_force{&policy};
    std::vector<std::string> scopes;
    for (const FullDomain& each : budgets.full(kind, members.at(member).domains(), {&in_force, 1}, policy))
      scopes.push_back(each.domain->scope);
    return scopes;
  }

  Policy policy;
  Budgets budgets;
  std::array<Budgets::Member, 4> members;
};

TEST_F(BudgetsAlone, ARepairFillsItsOwnRackAndNoOther) {
  budgets.count(members[0], true, true);
  EXPECT_THAT(full_for(1, BudgetKind::concurrent_repairs), ElementsAre("rack:A"));
  EXPECT_THAT(full_for(2, BudgetKind::concurrent_repairs), IsEmpty());
  budgets.count(members[0], true, false);
  EXPECT_THAT(full_for(1, BudgetKind::concurrent_repairs), IsEmpty());
}

TEST_F(BudgetsAlone, ARepairOfALinkCountsAsARepairButTakesNoNodeOut) {
  budgets.count(members[0], true, true);
  budgets.count(members[1], true, false);
  budgets.begin_repair(7, {"fleet", "rack:B"});
  EXPECT_THAT(full_for(2, BudgetKind::concurrent_repairs), ElementsAre("fleet", "rack:B"));
  EXPECT_THAT(full_for(2, BudgetKind::out_of_service), IsEmpty());
  budgets.end_repair(7);
  EXPECT_THAT(full_for(2, BudgetKind::concurrent_repairs), IsEmpty());
}

TEST_F(BudgetsAlone, AMemberThatLeavesTakesItsCountsAlong) {
  budgets.count(members[0], true, true);
  budgets.leave(members[0]);
  EXPECT_EQ(budgets.find("rack:A")->size, 1U);
  EXPECT_EQ(budgets.find("fleet")->out, 0U);
}

TEST(CordonAlone, IsOursOnlyUnderOurReasonOrWhereTheSchedulerKeepsNone) {
  Cordon cordon("ours");
  EXPECT_TRUE(cordon.see({.cordoned = true, .reason = "by hand"}, "s"));
  EXPECT_TRUE(cordon.is_foreign());
  EXPECT_TRUE(cordon.see({.cordoned = true}, "s"));
  EXPECT_TRUE(cordon.is_foreign()) << "nothing has been written";
  cordon.note_written();
  EXPECT_TRUE(cordon.see({.cordoned = true}, "s"));
  EXPECT_TRUE(cordon.is_ours());
  EXPECT_FALSE(cordon.see({.cordoned = true, .reason = "ours"}, "s"));
}

TEST(CordonAlone, NamesNoEarlierFaultOnceTheSchedulerHasWrittenOverItsReason) {
  Cordon cordon("gpumend: first (incident 7)");
  cordon.see({.cordoned = true, .reason = cordon.reason()}, "first");
  cordon.see({.cordoned = true, .reason = "Kill task failed", .reason_edit = ReasonEdit::replaced}, "second");
  EXPECT_EQ(cordon.reason(), "gpumend: second (incident 7)");
}

TEST(CordonAlone, TellsAPersonsOverrideFromAWriteThatFailedAndFromARestart) {
  Cordon cordon("ours");
  EXPECT_EQ(cordon.see_none(), Cordon::Absence::must_be_written);
  cordon.note_written();
  EXPECT_EQ(cordon.see_none(), Cordon::Absence::write_had_no_effect);
  cordon.see({.cordoned = true, .reason = "ours"}, "s");
  EXPECT_EQ(cordon.see_none(), Cordon::Absence::lifted_by_a_person);
  cordon.stop_expecting();
  EXPECT_EQ(cordon.see_none(), Cordon::Absence::must_be_written);
}

Signal signal_on_bus(const std::string& signature, std::size_t bus) {
  return {
      .signature = signature,
      .component = {.kind = ComponentKind::gpu,
                    .pci = PciAddress{static_cast<std::uint16_t>(bus / 256), static_cast<std::uint8_t>(bus % 256)}}};
}

TEST(SignalSetAlone, CountsRepeatsAndKeepsTheSeriousSignalsOfAStorm) {
  SignalSet signals;
  for (std::size_t bus = 0; bus < 2 * max_signals_per_batch; ++bus)
    signals.take(signal_on_bus("gpu-application-fault", bus), catalog());
  for (int repeat = 0; repeat < 3; ++repeat) signals.take(signal_on_bus("gpu-off-bus", 1), catalog());
  signals.limit_size(catalog());
  EXPECT_EQ(signals.all().size(), max_signals_per_batch);
  ASSERT_TRUE(signals.has("gpu-off-bus"));
  EXPECT_EQ(signals.find(signal_on_bus("gpu-off-bus", 1))->count, 3U);
}

TEST(SignalSetAlone, AMuteRemovesItsFaultAndLeavesOthers) {
  SignalSet signals;
  signals.take(signal_on_bus("gpu-gsp-timeout", 1), catalog());
  signals.take(signal_on_bus("gpu-ecc-uncorrectable", 2), catalog());
  const auto muted = signals.remove_muted(catalog(), [](std::string_view each) { return each == "gpu-gsp-timeout"; });
  EXPECT_FALSE(muted.empty());
  EXPECT_FALSE(signals.has("gpu-gsp-timeout"));
  EXPECT_TRUE(signals.has("gpu-ecc-uncorrectable"));
}

TEST(SchedulerExchangeAlone, IgnoresTheAnswerToACallThatWasGivenUp) {
  SchedulerExchange exchange;
  exchange.begin({.id = 1, .expires = noon});
  EXPECT_FALSE(exchange.give_up_overdue_call(noon - 1s));
  EXPECT_TRUE(exchange.give_up_overdue_call(noon));
  exchange.begin({.id = 2, .expires = noon + 1min});
  exchange.mark_call_stale();
  EXPECT_FALSE(exchange.end(1).has_value());
  EXPECT_TRUE(exchange.end(2).value_or(Call()).stale);
}

TEST(SchedulerExchangeAlone, CountsAJobThatSpansANeighbourOnce) {
  SchedulerExchange exchange;
  const NodeStatus status{.jobs = {{.id = "1"}}, .neighbours = {{node_named("n2"), true, {{.id = "1"}, {.id = "2"}}}}};
  exchange.take_status(status, Time(), [](const NodeName&) { return Duration(2h); }, [](Job&) {});
  EXPECT_EQ(exchange.status().jobs.size(), 2U);
  EXPECT_EQ(exchange.own_jobs(), 1U);
  EXPECT_EQ(exchange.neighbours_wait(), 2h);
}

TEST(OutputsAlone, DropsAWriteToWhatIsOnlyObservedAndPagesButLetsAReadThrough) {
  Step step;
  FleetRecord counters;
  std::uint64_t calls = 0;
  FollowUps follow_ups;
  Outputs outputs(step, counters, calls, follow_ups, noon);
  outputs.request(effect::Cordon{node_named("n1")}, Access::read_only);
  outputs.request(effect::ReadNodeStatus{node_named("n1")}, Access::read_only);
  ASSERT_EQ(step.effects.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<effect::ReadNodeStatus>(step.effects[0]));
  ASSERT_EQ(step.history.size(), 1U);
  EXPECT_EQ(step.history[0].kind, HistoryKind::page);
}

}  // namespace
}  // namespace gpumend
