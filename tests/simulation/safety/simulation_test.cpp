#include "simulation/safety/simulation.h"

#include "support/support.h"

namespace gpumend::sim {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t seeds = 40;  // a thousand would take an hour
#else
constexpr std::uint64_t seeds = 1000;
#endif

TEST(Simulation, BreaksNoSafetyRuleInAnySeed) {
  std::map<std::string, std::uint64_t> totals;
  sim::Run all;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const sim::Run result = run(catalog(), seed);
    ASSERT_FALSE(result.violation) << "seed " << seed << ": " << result.violation->what;
    for (const auto& [what, times] : result.counts) totals[what] += times;
    all.events |= result.events;
    all.effects |= result.effects;
    all.moves.insert(result.moves.begin(), result.moves.end());
  }
  for (const char* what :
       {"actions: reboot", "actions: reprovision", "actions: migrate", "evictions", "breakers opened",
        "controller crashes", "tickets opened", "hung nodes", "controllers lost with their node"}) {
    EXPECT_GT(totals[what], seeds / 10) << what;
  }
  if (seeds < 1000) return;  // too few to reach all that is rare
  for (const char* what :
       {"faults beside another", "writes that expired", "writes that were dropped", "releases that land late",
        "restores", "batches stated again", "steps of the clock", "clones", "strangers", "restarts of shared hosts",
        "actions by agents", "actions cut short", "actions: port-reset", "actions: port-disable", "reservations",
        "spells of observing", "absences of unknown length"}) {
    EXPECT_GE(totals[what], 5U) << what;
  }
  for (std::size_t kind = 0; kind < all.events.size(); ++kind)
    EXPECT_TRUE(all.events[kind]) << "no run sent alternative " << kind << " of Event, counting from 0";
  for (std::size_t kind = 0; kind < all.effects.size(); ++kind)
    EXPECT_TRUE(all.effects[kind]) << "no run carried out alternative " << kind << " of Effect, counting from 0";
  for (const Move& move : allowed_moves)
    EXPECT_TRUE(all.moves.contains(move)) << fmt::format("no run moved from {} to {}", move.from, move.to);
}

TEST(Simulation, RepeatsExactlyFromItsSeed) {
  const auto history_of = [](std::uint64_t seed) {
    std::string text;
    std::ignore = run(catalog(), seed, {.after_step = [&](const Event&, Step& step) {
                        for (const HistoryEntry& each : step.history) text += format_time(each.time) + each.text;
                      }});
    return text;
  };
  EXPECT_EQ(history_of(7), history_of(7));
  EXPECT_NE(history_of(7), history_of(8));
}

// Whether some run with this sabotage is stopped for this very rule.
bool caught(int rule, const Hooks& sabotage, std::string_view words = "") {
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    const auto violation = run(catalog(), seed, sabotage).violation;
    if (violation && violation->rule == rule && contains(violation->what, words)) return true;
  }
  return false;
}

Hooks engine_believes(std::function<void(Policy&)> change) {
  return {.settings = [change = std::move(change)](Settings& settings) { change(settings.policy); }};
}

template <class Kind>
Hooks engine_hears(std::function<void(Kind&)> change) {
  return {.before_step = [change = std::move(change)](Event& event) {
    if (auto* heard = std::get_if<Kind>(&event)) change(*heard);
  }};
}

TEST(Checker, CatchesANodeTakenOutForAProgramsFault) {
  EXPECT_TRUE(caught(1, engine_hears<event::Report>([](event::Report& event) {
                       if (event.report.batch && event.report.batch->signals.front().xid == 13U)
                         event.report.batch->signals.front().signature = "gpu-hung";
                     })));
}

TEST(Checker, CatchesARepairWithNoAuthority) {
  EXPECT_TRUE(caught(2, engine_believes([](Policy& policy) { policy.mode = Mode::automatic; })));
  EXPECT_TRUE(caught(2, engine_believes([](Policy& policy) { policy.blast_radius = 1e9; })));
}

TEST(Checker, CatchesARestartOfTheOnlyControllerThatNobodyWasAskedAbout) {
  EXPECT_TRUE(caught(2, engine_hears<event::Status>([](event::Status& event) {
                       if (event.status) event.status->has_only_controller = false;
                     }),
                     "only controller"));
}

TEST(Checker, CatchesAWipeWithNoConsent) {
  EXPECT_TRUE(caught(3, engine_believes([](Policy& policy) { policy.consent["gpu-off-bus"].data_loss = true; })));
}

TEST(Checker, CatchesAnEarlyEvictionAnOverspentBudgetAndAnIgnoredBreaker) {
  EXPECT_TRUE(caught(4, engine_believes([](Policy& policy) { policy.wait_for_idle = {0s, 0s}; }), "before its wait"));
  EXPECT_TRUE(caught(4, engine_believes([](Policy& policy) { policy.limits.fleet.out_of_service.reset(); }), "budget"));
  EXPECT_TRUE(
      caught(4, engine_believes([](Policy& policy) { policy.limits.fleet.concurrent_repairs.reset(); }), "budget"));
  EXPECT_TRUE(caught(4,
                     {.after_step =
                          [](const Event&, Step& step) {
                            for (Breaker& breaker : step.breakers) breaker.canary.reset();
                          }},
                     "open breaker"));
}

TEST(Checker, CatchesAnActionIssuedTwiceOrUnrecorded) {
  EXPECT_TRUE(caught(5,
                     {.after_step =
                          [](const Event&, Step& step) {
                            if (step.effects.empty() || !std::holds_alternative<effect::Act>(step.effects.back()))
                              return;
                            step.effects.push_back(step.effects.back());
                          }},
                     "twice"));
  EXPECT_TRUE(caught(5,
                     {.after_step =
                          [](const Event&, Step& step) {
                            std::erase_if(step.repairs,
                                          [](const Repair& each) { return each.state == RepairState::running; });
                          }},
                     "not recorded"));
}

TEST(Checker, CatchesARepairOfAnExcludedNode) {
  EXPECT_TRUE(caught(6, engine_hears<event::Suspend>([](event::Suspend& event) { event.length = 1ms; })));
}

TEST(Checker, CatchesAReturnWithoutValidation) {
  EXPECT_TRUE(caught(7, engine_believes([](Policy& policy) { policy.validation.soak = 0s; })));
  EXPECT_TRUE(caught(7, engine_hears<event::Report>([](event::Report& event) {
                       if (event.report.checks) event.report.checks->results.front().outcome = CheckOutcome::pass;
                     })));
}

TEST(Checker, CatchesAWriteOverAPersonsCordonOrAfterAFailedRead) {
  EXPECT_TRUE(caught(8, engine_hears<event::Status>([](event::Status& event) {
                       if (event.status && event.status->reason == "by hand") event.status->cordoned = false;
                     }),
                     "overwritten"));
  EXPECT_TRUE(caught(8, engine_hears<event::Status>([](event::Status& event) {
                       if (!event.status) event.status = NodeStatus();
                     }),
                     "without a successful read"));
}

TEST(Checker, CatchesALadderThatLoopsAndANodeThatIsStranded) {
  EXPECT_TRUE(caught(9, engine_believes([](Policy& policy) { policy.recurrence_window = 0s; }), "more often than"));
  EXPECT_TRUE(caught(9, engine_believes([](Policy& policy) { policy.validation.soak = 240h; }), "never came back"));
}

TEST(Checker, CatchesAFaultThatIsForgottenBesideAnother) {
  EXPECT_TRUE(caught(11, engine_hears<event::Report>([](event::Report& event) {
                       // A lighter fault takes the DIMM's place, so a restart seems to cure it.
                       if (!event.report.batch) return;
                       Signal& signal = event.report.batch->signals.front();
                       if (signal.signature == "memory-uncorrectable") signal.signature = "cpu-machine-check";
                     }),
                     "memory-uncorrectable"));
}

TEST(Checker, CatchesAFaultThatIsLostWithItsBoot) {
  EXPECT_TRUE(caught(11, engine_hears<event::Report>([](event::Report& event) {
                       auto& batch = event.report.batch;
                       if (batch && batch->through.boot != event.report.boot) batch->signals.clear();
                     })));
}

TEST(Checker, CatchesAFaultThatIsLostInACrashOrARestore) {
  EXPECT_TRUE(caught(11, {.loaded = [](Snapshot& snapshot) {
                       for (NodeRecord& node : snapshot.nodes) {
                         node.faults.clear();
                         node.signals.clear();
                       }
                     }}));
  EXPECT_TRUE(caught(9, {.loaded = [](Snapshot& snapshot) { snapshot.fleet.restored = false; }}, "never came back"));
}

TEST(Checker, CatchesAReleaseThatDismissesMoreThanThePersonWasShown) {
  EXPECT_TRUE(caught(11, engine_hears<event::Release>([](event::Release& event) { event.force = true; })));
}

Hooks workers_ignore(Objection::Kind kind) {
  return {.before_write = [kind](std::optional<Objection>& objection) {
    if (objection && objection->kind == kind) objection.reset();
  }};
}

TEST(Checker, CatchesAWriteThatGoesOutAfterAPauseOrOverANewerDrain) {
  EXPECT_TRUE(caught(12, workers_ignore(Objection::Kind::held), "during a pause"));
  EXPECT_TRUE(caught(12, workers_ignore(Objection::Kind::changed), "newer drain"));
  EXPECT_TRUE(caught(12, workers_ignore(Objection::Kind::superseded), "new fault"));
}

TEST(Checker, CatchesADeadControllersReleaseThatIsTakenForAnOverride) {
  EXPECT_TRUE(caught(12,
                     {.loaded =
                          [](Snapshot& snapshot) {
                            for (NodeRecord& node : snapshot.nodes) node.releases_in_doubt.clear();
                          }},
                     "earlier fault"));
}

TEST(Checker, CatchesWaitsThatAreCutShortByAStepOfTheClock) {
  const Hooks unnoticed = engine_hears<event::ClockStepped>([](event::ClockStepped& event) { event.by = 0s; });
  EXPECT_TRUE(caught(4, unnoticed, "had had its time"));
  EXPECT_TRUE(caught(7, unnoticed, "soak"));
}

TEST(Checker, CatchesAStrangerOrACloneThatSpeaksForANode) {
  const Hooks left_open{.loaded = [](Snapshot& snapshot) {
    for (NodeRecord& node : snapshot.nodes) node.may_enrol_until = Time::max();
  }};
  EXPECT_TRUE(caught(7, left_open, "stranger"));
  EXPECT_TRUE(
      caught(7, engine_hears<event::Report>([](event::Report& event) { event.report.machine.clear(); }), "clone"));
}

TEST(Checker, CatchesAPauseThatIsRefused) {
  EXPECT_TRUE(caught(6, engine_hears<event::Suspend>([](event::Suspend& event) { event.length = 0s; }), "refused"));
}

TEST(Checker, CatchesATicketThatCallsABusyMachineFree) {
  EXPECT_TRUE(caught(4, engine_hears<event::Status>([](event::Status& event) {
                       if (!event.status) return;
                       for (NeighbourStatus& each : event.status->neighbours) each = {each.node, true};
                     }),
                     "free to touch"));
}

TEST(Checker, CatchesAPortThatIsDisturbedAgainstAStricterPolicy) {
  EXPECT_TRUE(caught(2,
                     {.settings =
                          [](Settings& settings) {
                            settings.overrides.clear();
                            settings.executors.clear();
                            settings.executor_kinds.clear();
                          }},
                     "from the policy of b"));
}

TEST(Checker, CatchesAHistoryThatIsBackdatedOrLosesThePart) {
  const auto rewriting = [](void (*change)(HistoryEntry&)) {
    return Hooks{.after_step = [change](const Event&, Step& step) { std::ranges::for_each(step.history, change); }};
  };
  EXPECT_TRUE(caught(10, rewriting([](HistoryEntry& entry) { entry.time -= 1h; })));
  EXPECT_TRUE(caught(10, rewriting([](HistoryEntry& entry) { entry.serial.clear(); })));
}

}  // namespace
}  // namespace gpumend::sim
