#include "engine/node/idle_tests.h"

#include "detect/diagnosis/readiness.h"
#include "detect/diagnosis/results.h"

namespace gpumend {
namespace {

// From half to one and a half times `wait`, so that nodes do not all ask at once. The same for the same arguments.
Duration spread(Duration wait, const NodeName& node, Time now) {
  auto hash = static_cast<std::uint64_t>(now.time_since_epoch().count());
  for (const char c : node.str()) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return wait / 2 + wait * static_cast<int>((hash ^ (hash >> 32U)) % 1000) / 1000;
}

}  // namespace

void IdleTests::tend() {
  const PackedHealth& health = node_.health;
  const std::optional<Duration> every = policy_.idle_tests.every;
  if (!every || !health.testable_since || has_incident()) return end();

  const bool alive = node_.live.agent.heard && now_ - *node_.live.agent.heard < settings().silence;
  const bool allowed = alive && !blocked(Intent::plan);
  if (test_.under_way && (!allowed || now_ >= test_.expires)) end();
  if (node_.live.scheduler.call()) return;
  if (!test_.under_way) {
    const Time last = health.tested == Time::max() ? now_ : health.tested.value_or(*health.testable_since);
    test_.next_read = std::max(test_.next_read, last + *every);
  }
  if (now_ < test_.next_read) return wake_by(test_.next_read);
  if (!test_.under_way) {
    if (!allowed || pacing_.idle_tests >= settings().policy.idle_tests.at_once) return postpone();
    ++pacing_.idle_tests;
    test_ = {.under_way = true, .expires = now_ + policy_.validation.timeout};
  }
  request(effect::ReadNodeStatus{
      name(), cordoning_.begin_call(test_.results ? Call::Kind::read_after_idle_test : Call::Kind::read_for_idle_test),
      true});
  cordoning_.wake_when_call_expires();
}

void IdleTests::end() {
  if (!test_.under_way) return;
  --pacing_.idle_tests;
  test_ = {};
  postpone();
}

void IdleTests::postpone() {
  const Duration wait = std::max(policy_.idle_tests.every.value_or(0s) / tries_per_period, settings().fastest_poll);
  test_.next_read = now_ + spread(wait, name(), now_);
  wake_by(test_.next_read);
}

void IdleTests::take_status(const Result<NodeStatus>& status, bool after_results) {
  if (!test_.under_way || has_incident()) return;
  // Whoever cordoned it may be using it. A job beside the test would also make it look slow.
  if (!status || !status->scheduled || status->cordoned || !status->reachable || !status->jobs.empty()) {
    if (test_.task && log_.should_log("gave way", 24h))
      log_.write(HistoryKind::validation, "A test of the idle node gave way");
    return end();
  }
  if (!test_.task) {
    test_.task = out_.new_id(&FleetRecord::tasks);
    test_.started = now_;
  }
  test_.next_read = test_.results ? now_ : now_ + settings().fastest_poll;
  if (!after_results || !test_.results) return;

  TestRun run{.suite = policy_.idle_tests.suite, .started = test_.started, .results = std::move(*test_.results)};
  end();
  conclude(std::move(run));
}

void IdleTests::take_results(const CheckRun& run) {
  if (test_.task != run.task) return;
  if (run.gave_way) {
    if (log_.should_log("gave way", 24h)) log_.write(HistoryKind::validation, "A test of the idle node gave way");
    return end();
  }
  test_.results = run.results;
  test_.next_read = now_;
}

void IdleTests::extend(std::uint64_t task, Time expected_end) {
  if (test_.task == task) test_.expires = expected_end;
}

void IdleTests::conclude(TestRun run) {
  parts_.judge_speeds(run.results);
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
  if (!troubles.empty()) log_.write(HistoryKind::validation, "In a test of the idle node, " + run.outcome);
  health_.edit().last_test = run;
  if (!signals.empty()) triage_.take_signals(signals);
  if (has_incident()) case_.edit().found_in = run.suite;
}

}  // namespace gpumend
