#include "engine/node/validation_checks.h"

#include "detect/diagnosis/readiness.h"
#include "detect/diagnosis/results.h"
#include "engine/node/part_checks.h"

namespace gpumend {
namespace {

constexpr Duration between_looks_for_parts = 30s;

}  // namespace

void ValidationChecks::take(const CheckRun& checks) {
  if (!in<phase::Validating>() || case_.validation().task != checks.task) return;
  CheckRun run = checks;
  case_.validation().task.reset();
  faults_.note_log_read_past_treatment();
  parts_.judge_speeds(run.results);
  std::vector<CheckResult> listed_by;
  for (CheckResult& result : run.results) {
    if (const auto parts = std::exchange(result.parts, std::nullopt)) {
      parts_.take(result.name, *parts);
      listed_by.push_back(result);  // even one that only observes: its list is a fact, and not a verdict
    }
    // The agent's health will say when these clear.
    if (result.kind != CheckKind::test && !site_checks_.note_script(result))
      health_reports_.keep(heeded_signals({&result, 1}));
  }
  health_.add_results(run.results);
  if (const auto signals = heeded_signals(run.results); !signals.empty()) triage_.take_signals(signals, false);
  if (in<phase::Validating>() && parts_are_back(run, listed_by) && !fail_for_silent_checks(run.results))
    judge(run.results);
}

bool ValidationChecks::parts_are_back(const CheckRun& run, const std::vector<CheckResult>& listed_by) {
  const std::vector<Component> missing = missing_parts(record_, health().parts, listed_by, run.pci_devices);
  if (missing.empty()) return true;
  const std::string news = not_come_back(missing);
  if (run.starting) {
    if (log_.should_log("waits for parts"))
      log_.write(HistoryKind::validation, news + " yet, and the node is still starting");
    case_.validation().retry_at = now_ + between_looks_for_parts;
  } else if (is_same_fault(missing.front(), incident().fault.component, health().parts)) {
    workflow_.end_validation(validation_faults_.fail_for_missing(missing));
  } else {
    triage_.take_signals(
        {{.signature = "part-missing", .component = missing.front(), .file = "validation", .text = news}}, false);
    return in<phase::Validating>();  // it goes on if a person has muted that fault and released the node
  }
  return false;
}

bool ValidationChecks::fail_for_silent_checks(const std::vector<CheckResult>& results) {
  std::vector<Signal> of_scripts;
  for (const CheckResult& result : results) {
    if (!result.signals.empty() || !blocks(catalog(), result)) continue;
    if (!site_checks_.fails_by_itself(result)) {
      workflow_.fail_validation(fmt::format("the check {} failed: {}", result.name, result.detail));
      return true;
    }
    of_scripts.push_back(site_check_failure(result));
  }
  if (!of_scripts.empty()) triage_.take_signals(of_scripts, false);
  return !in<phase::Validating>();  // it goes on if a person has muted that fault and released the node
}

void ValidationChecks::judge(const std::vector<CheckResult>& results) {
  phase::Validating& validation = case_.validation();
  const Component& suspect = incident().fault.component;
  std::vector<std::string> passed;
  bool proven = false;
  for (const CheckResult& result : results) {
    if (result.observed || result.outcome != CheckOutcome::pass) continue;
    if (std::ranges::count(passed, result.name) == 0) passed.push_back(result.name);
    proven = proven || vouches_for(result, suspect.kind);
  }

  const std::vector<std::string> obstacles = needs_.obstacles_in(results);
  if (!obstacles.empty()) {
    const std::string obstacle = printable(join(obstacles, "; "));
    if (validation.obstacle.empty()) page_for_obstacle(log_, name(), obstacle);
    validation.obstacle = obstacle;
    validation.retry_at = now_ + between_validation_retries;
  } else if (validation.needs_proof && !proven && !fabric_validator_.has_a_say()) {
    workflow_.fail_validation(
        "the node has not restarted since the fault, and it has no check that could show the fault gone");
  } else {
    validation.obstacle.clear();
    validation.load_tested = was_loaded(results, needs_.gpus_are_suspect());
    validation.soak_until = now_ + policy_.validation.soak;
    log_.write(HistoryKind::validation,
               fmt::format("{}. Soaking for {}",
                           passed.empty() ? "The agent has no checks to run" : "Passed " + join(passed, ", "),
                           format_duration(policy_.validation.soak)));
  }
}

}  // namespace gpumend
