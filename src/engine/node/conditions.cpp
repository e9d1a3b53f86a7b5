// What the agent's checks keep seeing. Each fault of theirs is taken once, as it appears, and withdrawn as it clears.

#include <algorithm>

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

bool holds(const std::vector<Signal>& all, const Signal& signal) {
  return std::ranges::any_of(all,
                             [&](const Signal& each) { return each.file == signal.file && same_kind(each, signal); });
}

}  // namespace

void Lifecycle::take_health(const HealthReport& report) {
  if (report.sequence < live_.health_sequence) return;
  live_.health_sequence = report.sequence;
  const bool mended = report.test_problems.empty() && !health().test_problems.empty();
  if (mended || report.has_tests != health().testable_since.has_value())
    edit_health().testable_since = report.has_tests ? std::optional(now_) : std::nullopt;
  if (report.test_problems != health().test_problems) edit_health().test_problems = report.test_problems;
  if (report.probe_off != health().probe_off) edit_health().probe_off = report.probe_off;
  if (report.collects != health().collects) edit_health().collects = report.collects;
  if (!report.parts.empty()) take_parts("host", report.parts);

  std::vector<CheckResult> checks = report.checks;
  for (CheckResult& check : checks) {
    if (const auto parts = std::exchange(check.parts, std::nullopt)) {
      take_parts(check.name, *parts);
      if (std::ranges::count(check.covers, ComponentKind::gpu) > 0) node_.awaits_gpu_list = false;
    }
    if (report.keeps_its_gpus) fail_for_lost_gpus(check);
    note_check(check);
  }
  if (checks != health().checks) edit_health().checks = checks;
  if (!node_.awaits_gpu_list) add_serials();
  take_conditions(checks);
}

void Lifecycle::note_check(const CheckResult& check) {
  const bool has_looked = !check.detail.empty() && !check.starting;
  if (check.outcome == CheckOutcome::unknown && has_looked && should_log("unknown " + check.name, 24h)) {
    // A missing tool is the same on every node, and must not page for each.
    const bool blind = !check.observed && std::ranges::count(check.covers, ComponentKind::gpu) > 0;
    log(blind ? HistoryKind::page : HistoryKind::signal,
        fmt::format("The check {} cannot tell, which takes no node out: {}", check.name, check.detail), "agent");
  }
  if (check.observed && check.outcome == CheckOutcome::fail && should_log("observed " + check.name, 24h))
    log(HistoryKind::signal, fmt::format("The check {} only observes, and fails: {}", check.name, check.detail),
        "agent");
}

void Lifecycle::take_conditions(const std::vector<CheckResult>& checks) {
  const std::vector<Signal> current = heeded_signals(checks);
  const bool had_fault = worst_fault().has_value();
  const std::size_t cleared = std::erase_if(node_.conditions, [&](const Signal& known) {
    const auto check = std::ranges::find(checks, known.file, &CheckResult::name);
    const bool blind = check != checks.end() && check->outcome == CheckOutcome::unknown && !check->observed;
    // After a restart of the controller, nothing else shows that a report has been overtaken.
    const bool outdated = live_.health_sequence < known.last_line;
    if (blind || outdated || holds(current, known)) return false;
    std::erase_if(node_.signals, [&](const Signal& each) { return !each.file.empty() && same_kind(each, known); });
    std::erase_if(node_.noted, [&](const LogThrottle& each) { return each.key == "diagnosis " + mention_of(known); });
    if (should_log("cleared " + mention_of(known), 1h)) {
      log_about(
          known.component, HistoryKind::signal,
          fmt::format("The check {} no longer finds {} on {}", known.file, known.signature, describe(known.component)),
          "agent");
    }
    return true;
  });

  std::vector<Signal> fresh;
  std::ranges::copy_if(current, std::back_inserter(fresh),
                       [&](const Signal& each) { return !holds(node_.conditions, each); });
  keep_conditions(fresh);
  // A part is expected to vanish while it is reset. Validation looks again.
  if (in(Stage::repairing)) return keep_broken_parts_open(fresh);
  if (cleared > 0 || !fresh.empty()) take_signals(fresh, had_fault);
}

// A muted one is left out, so that it strikes if it is still there when the mute ends.
void Lifecycle::keep_conditions(const std::vector<Signal>& signals) {
  for (const Signal& signal : signals) {
    const bool muted = fleet_.mute(signal.signature, now_) != nullptr;
    if (muted || node_.conditions.size() >= max_signals_per_batch || holds(node_.conditions, signal)) continue;
    // Its position is among the health reports, as a logged signal's is among the lines.
    node_.conditions.emplace_back(signal).last_line = live_.health_sequence;
  }
}

void Lifecycle::job_refused() {
  node_.job_refused = now_;
  live_.next_look = now_;
  if (node_.incident) return log(HistoryKind::cordon, "Its hook turned a job away", "agent");
  page(
      "Its hook turned a job away for a fault that gpumend no longer holds it for, so the scheduler may have "
      "drained it. If so, resume it there");
}

}  // namespace gpumend
