#include "engine/node/conditions.h"

#include "detect/diagnosis/results.h"

namespace gpumend {
namespace {

bool has_condition(const std::vector<Signal>& all, const Signal& signal) {
  return std::ranges::any_of(all,
                             [&](const Signal& each) { return each.file == signal.file && same_kind(each, signal); });
}

}  // namespace

void Conditions::take_health(const HealthReport& report) {
  if (report.sequence < health_sequence_) return;
  health_sequence_ = report.sequence;
  const bool mended = report.test_problems.empty() && !health().test_problems.empty();
  if (mended || report.has_tests != health().testable_since.has_value())
    health_.edit().testable_since = report.has_tests ? std::optional(now_) : std::nullopt;
  if (report.test_problems != health().test_problems) health_.edit().test_problems = report.test_problems;
  if (report.probe_off != health().probe_off) health_.edit().probe_off = report.probe_off;
  if (report.collects != health().collects) health_.edit().collects = report.collects;
  if (!report.parts.empty()) parts_.take("host", report.parts);

  std::vector<CheckResult> checks = report.checks;
  for (CheckResult& check : checks) {
    if (const auto parts = std::exchange(check.parts, std::nullopt)) {
      parts_.take(check.name, *parts);
      if (std::ranges::count(check.covers, ComponentKind::gpu) > 0) awaits_gpu_list_ = false;
    }
    if (report.keeps_its_gpus) parts_.fail_for_lost_gpus(check);
    note_check(check);
  }
  if (checks != health().checks) health_.edit().checks = checks;
  if (!awaits_gpu_list_) add_serials();
  take_conditions(checks);
}

void Conditions::note_check(const CheckResult& check) {
  const bool has_looked = !check.detail.empty() && !check.starting;
  if (check.outcome == CheckOutcome::unknown && has_looked && log_.should_log("unknown " + check.name, 24h)) {
    // A missing tool is the same on every node, and must not page for each.
    const bool blind = !check.observed && std::ranges::count(check.covers, ComponentKind::gpu) > 0;
    log_.write(blind ? HistoryKind::page : HistoryKind::signal,
               fmt::format("The check {} cannot tell, which takes no node out: {}", check.name, check.detail),
               by_agent);
  }
  if (check.observed && check.outcome == CheckOutcome::fail && log_.should_log("observed " + check.name, 24h))
    log_.write(HistoryKind::signal, fmt::format("The check {} only observes, and fails: {}", check.name, check.detail),
               by_agent);
}

// For a fault that was reported before the list of parts.
void Conditions::add_serials() {
  faults_.edit_parts([&](Component& part) { parts_.add_serial(part); });
  if (has_incident() && incident().fault_boot == boot()) case_.add_serial_to_fault(parts_);
}

void Conditions::take_conditions(const std::vector<CheckResult>& checks) {
  const std::vector<Signal> current = heeded_signals(checks);
  const bool had_fault = faults_.any_shows();
  const std::size_t cleared = std::erase_if(conditions_, [&](const Signal& known) {
    const auto check = std::ranges::find(checks, known.file, &CheckResult::name);
    const bool blind = check != checks.end() && check->outcome == CheckOutcome::unknown && !check->observed;
    // After a restart of the controller, nothing else shows that a report has been overtaken.
    const bool outdated = health_sequence_ < known.last_line;
    if (blind || outdated || has_condition(current, known)) return false;
    signals_.remove_if([&](const Signal& each) { return !each.file.empty() && same_kind(each, known); });
    log_.forget("diagnosis " + key_of(known));
    if (log_.should_log("cleared " + key_of(known), 1h)) {
      log_.write_about(
          known.component, HistoryKind::signal,
          fmt::format("The check {} no longer finds {} on {}", known.file, known.signature, describe(known.component)),
          by_agent);
    }
    return true;
  });

  std::vector<Signal> fresh;
  std::ranges::copy_if(current, std::back_inserter(fresh),
                       [&](const Signal& each) { return !has_condition(conditions_, each); });
  keep(fresh);
  // A part is expected to vanish while it is reset. Validation looks again.
  if (in<phase::Repairing>()) return faults_.keep_broken_parts_open(fresh);
  if (cleared > 0 || !fresh.empty()) triage_.take_signals(fresh, had_fault);
}

void Conditions::keep(const std::vector<Signal>& signals) {
  for (const Signal& signal : signals) {
    const bool muted = is_muted(signal.signature);
    if (muted || conditions_.size() >= max_signals_per_batch || has_condition(conditions_, signal)) continue;
    // Its position is among the health reports, as a logged signal's is among the lines.
    conditions_.emplace_back(signal).last_line = health_sequence_;
  }
}

}  // namespace gpumend
