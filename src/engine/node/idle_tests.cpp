// Tests of a node that is in service and has no job. It is not cordoned for them, and they end when work arrives.

#include <algorithm>

#include "detect/diagnosis/readiness.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// From half to one and a half times `wait`, so that nodes do not all ask at once. The same for the same arguments.
Duration spread(Duration wait, const NodeName& node, Time now) {
  auto hash = static_cast<std::uint64_t>(now.time_since_epoch().count());
  for (const char c : node.str()) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return wait / 2 + wait * static_cast<int>((hash ^ (hash >> 32U)) % 1000) / 1000;
}

}  // namespace

void Lifecycle::tend_idle_test() {
  IdleTest& test = live_.idle_test;
  const PackedHealth& health = whole_.health;
  const std::optional<Duration> every = policy_.idle_tests.every;
  if (!every || !health.testable_since || policy_.mode == Mode::observe || node_.incident) return end_idle_test();

  const bool alive = live_.heard && now_ - *live_.heard < fleet_.settings.silence;
  const bool allowed = alive && !blocker_to_planning(fleet_, whole_, now_);
  if (test.under_way && (!allowed || now_ >= test.expires)) end_idle_test();
  if (live_.call) return;
  if (!test.under_way) {
    const Time last = health.tested == Time::max() ? now_ : health.tested.value_or(*health.testable_since);
    test.next_look = std::max(test.next_look, last + *every);
  }
  if (now_ < test.next_look) return wake_by(test.next_look);
  if (!test.under_way) {
    if (!allowed || fleet_.idle_tests >= fleet_.settings.policy.idle_tests.at_once) return postpone_idle_test();
    ++fleet_.idle_tests;
    test = {.under_way = true, .expires = now_ + policy_.validation.timeout};
  }
  step_.effects.emplace_back(
      effect::ReadNodeStatus{node_.name, begin_call(test.results ? Call::Kind::idle_after : Call::Kind::idle), true});
  wake_by(live_.call.value_or(Call()).expires);
}

void Lifecycle::end_idle_test() {
  if (!live_.idle_test.under_way) return;
  --fleet_.idle_tests;
  live_.idle_test = {};
  postpone_idle_test();
}

void Lifecycle::postpone_idle_test() {
  const Duration wait =
      std::max(policy_.idle_tests.every.value_or(0s) / tries_per_period, fleet_.settings.fastest_poll);
  live_.idle_test.next_look = now_ + spread(wait, node_.name, now_);
  wake_by(live_.idle_test.next_look);
}

void Lifecycle::idle_status(const Result<NodeStatus>& status, bool after_results) {
  IdleTest& test = live_.idle_test;
  if (!test.under_way || node_.incident) return;
  // Whoever cordoned it may be using it. A job beside the test would also make it look slow.
  if (!status || !status->scheduled || status->cordoned || !status->reachable || !status->jobs.empty()) {
    if (test.task && should_log("gave way", 24h)) log(HistoryKind::validation, "A test of the idle node gave way");
    return end_idle_test();
  }
  if (!test.task) {
    test.task = ++fleet_.record.tasks;
    test.started = now_;
  }
  test.next_look = test.results ? now_ : now_ + fleet_.settings.fastest_poll;
  if (!after_results || !test.results) return;

  TestRun run{.suite = policy_.idle_tests.suite, .started = test.started, .results = std::move(*test.results)};
  end_idle_test();
  conclude_idle_test(std::move(run));
}

void Lifecycle::idle_results(const CheckRun& run) {
  IdleTest& test = live_.idle_test;
  if (test.task != run.task) return;
  if (run.gave_way) {
    if (should_log("gave way", 24h)) log(HistoryKind::validation, "A test of the idle node gave way");
    return end_idle_test();
  }
  test.results = run.results;
  test.next_look = now_;
}

void Lifecycle::conclude_idle_test(TestRun run) {
  judge_speeds(run.results);
  std::vector<Signal> signals = heeded_signals(run.results);
  std::vector<std::string> troubles;
  for (const CheckResult& each : run.results) {
    if (each.outcome != CheckOutcome::fail) continue;
    troubles.push_back(fmt::format("{} failed: {}", each.name, each.detail));
    if (!each.signals.empty()) continue;
    signals.emplace_back(site_check_failure(each)).detail = each.name + " in the suite " + run.suite;
  }
  std::ranges::move(describe_unknown(run.results), std::back_inserter(troubles));
  run.state = troubles.empty() ? TestState::passed : TestState::cancelled;
  if (!signals.empty()) run.state = TestState::failed;
  run.ended = now_;
  run.outcome = printable(join(troubles, "; "));
  // A daily pass is in the node's health record, and would only swell its permanent history.
  if (!troubles.empty()) log(HistoryKind::validation, "In a test of the idle node, " + run.outcome);
  edit_health().last_test = run;
  if (!signals.empty()) take_signals(signals, worst_fault().has_value());
  if (node_.incident) incident().found_in = run.suite;
}

}  // namespace gpumend
