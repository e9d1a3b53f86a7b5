#include "engine/node/site_checks.h"

#include "detect/diagnosis/results.h"

namespace gpumend {
namespace {

// By default that is a minute, as for a check that runs all the time.
constexpr int heartbeats_between_script_runs = 4;

}  // namespace

bool SiteChecks::is_script(const std::string& check) const {
  return has_incident() && std::ranges::count(incident().scripts, check) > 0;
}

bool SiteChecks::note_script(const CheckResult& result) {
  if (result.kind != CheckKind::script || std::ranges::count(health().checks, result.name, &CheckResult::name) > 0)
    return false;
  if (result.outcome == CheckOutcome::fail && !is_script(result.name)) case_.edit().scripts.push_back(result.name);
  return true;
}

bool SiteChecks::fails_by_itself(const CheckResult& result) const {
  return result.kind == CheckKind::script && result.signals.empty() &&
         std::ranges::count(policy_.validation.checks, result.name) == 0;
}

bool SiteChecks::needs_no_visit(const Diagnosis& fault) const {
  const Signature* signature = catalog().find(fault.signature);
  if (signature == nullptr || !signature->remote || !found_by_check(fault)) return false;
  // A test under load may fail under the same signature, and nothing would say when that has passed.
  const std::string& check = fault.evidence.front().file;
  return is_script(check) || std::ranges::count(health().checks, check, &CheckResult::name) > 0;
}

bool SiteChecks::needs_other_work(const OpenFault& fault) const {
  const bool awaits_validation = fault.progress == OpenFault::Progress::unseen && fault.needs <= Action::validate;
  return fault.stands() && !awaits_validation && !needs_no_visit(fault.diagnosis);
}

bool SiteChecks::no_fault_needs_a_visit() const {
  return needs_no_visit(incident().fault) &&
         std::ranges::none_of(record_.faults, [&](const OpenFault& each) { return needs_other_work(each); });
}

bool SiteChecks::is_failed_script(const OpenFault& fault) const {
  return fault.stands() && needs_no_visit(fault.diagnosis) && is_script(fault.diagnosis.evidence.front().file);
}

void SiteChecks::rerun_failed_scripts() {
  const Duration pause = heartbeats_between_script_runs * settings().heartbeat;
  const bool waits = has_incident() && (before_acting() || incident().waits_for_administrator());
  if (!waits || std::ranges::none_of(record_.faults, [&](const OpenFault& each) { return is_failed_script(each); })) {
    scripts_.task.reset();
    scripts_.next = now_ + pause;
  } else if (!scripts_.task && now_ >= scripts_.next) {
    scripts_.task = out_.new_id(&FleetRecord::tasks);
  }
}

bool SiteChecks::take_results(const CheckRun& run) {
  if (scripts_.task != run.task) return false;
  scripts_ = {.next = now_ + heartbeats_between_script_runs * settings().heartbeat};
  return faults_.clear_if([&](const OpenFault& fault) {
    if (!is_failed_script(fault)) return false;
    const std::string& script = fault.diagnosis.evidence.front().file;
    const auto result = std::ranges::find(run.results, script, &CheckResult::name);
    // A script that the site has since removed, or set to observe, keeps no node out.
    const bool heeded = result != run.results.end() && !result->observed;
    if (heeded && (result->outcome == CheckOutcome::unknown || blocks(catalog(), *result))) return false;
    log_.write_about(fault.diagnosis.component, HistoryKind::signal,
                     fmt::format("The check {} no longer fails", script), by_agent);
    signals_.set_aside(fault.diagnosis);
    return true;
  });
}

}  // namespace gpumend
