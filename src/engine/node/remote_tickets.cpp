// Some faults that a check finds need an administrator and no visit: a full disk, a lost mount, a site's own check.
// Their ticket clears no machine and calls no technician. Since nobody has their hands in the machine, it can also end
// by itself.

#include "detect/diagnosis/results.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// By default that is a minute, as for a check that runs all the time.
constexpr int heartbeats_between_script_runs = 4;

}  // namespace

bool Lifecycle::is_script(const std::string& check) const {
  return node_.incident && std::ranges::count(node_.incident->scripts, check) > 0;
}

// Returns whether it is a script that the agent runs only when asked.
bool Lifecycle::note_script(const CheckResult& result) {
  if (result.kind != CheckKind::script || std::ranges::count(health().checks, result.name, &CheckResult::name) > 0)
    return false;
  if (result.outcome == CheckOutcome::fail && !is_script(result.name)) incident().scripts.push_back(result.name);
  return true;
}

// A script may look at anything, such as a mount, so it speaks of the node's fault only if the policy says so.
bool Lifecycle::fails_by_itself(const CheckResult& result) const {
  return result.kind == CheckKind::script && result.signals.empty() &&
         std::ranges::count(policy_.validation.checks, result.name) == 0;
}

bool Lifecycle::needs_no_visit(const Diagnosis& fault) const {
  const Signature* signature = fleet_.catalog->find(fault.signature);
  if (signature == nullptr || !signature->remote || !found_by_check(fault)) return false;
  // A test under load may fail under the same signature, and nothing would say when that has passed.
  const std::string& check = fault.evidence.front().file;
  return is_script(check) || std::ranges::count(health().checks, check, &CheckResult::name) > 0;
}

// Whether it takes more than an administrator, and the validation that follows their work.
bool Lifecycle::needs_other_work(const OpenFault& fault) const {
  const bool awaits_validation = fault.progress == OpenFault::Progress::unseen && fault.needs <= Action::validate;
  return fault.stands() && !awaits_validation && !needs_no_visit(fault.diagnosis);
}

bool Lifecycle::no_fault_needs_a_visit() {
  return needs_no_visit(incident().fault) &&
         std::ranges::none_of(node_.faults, [&](const OpenFault& each) { return needs_other_work(each); });
}

void Lifecycle::address_to_administrator(Ticket& ticket) {
  const Diagnosis& fault = incident().fault;
  ticket.remote = true;
  ticket.free_to_touch = false;
  ticket.technician_called = false;
  ticket.notice = "No visit to the machine is needed.";
  ticket.instructions = fmt::format(
      "{0} On {1}, {2}. {3} This ticket ends by itself when the check {4} passes, and the node is then validated. If "
      "the cause is in the hardware after all, 'gpumend repair {1} ticket' calls a technician.",
      ticket.notice, node_.name.str(), fault.summary, fleet_.catalog->find(fault.signature)->on_site,
      fault.evidence.front().file);
}

void Lifecycle::end_remote_ticket_if_outdated() {
  if (!node_.incident || !waits_for_administrator(incident()) || only_observes(whole_)) return;
  if (now_ - live_.heard.value_or(live_.listening_since) >= fleet_.settings.silence) report_silence();
  const auto still_fails = [&](const OpenFault& each) { return each.stands() && needs_no_visit(each.diagnosis); };
  const auto other = std::ranges::find_if(
      node_.faults, [&](const OpenFault& each) { return !each.is(incident().fault) && needs_other_work(each); });
  if (other != node_.faults.end()) {
    end_ticket(TicketState::cancelled);
    take_up(*other);
  } else if (!node_.faults.empty() && std::ranges::none_of(node_.faults, still_fails)) {
    end_ticket(TicketState::cancelled);
    begin_validation("The check that failed no longer does");
  }
}

bool Lifecycle::is_failed_script(const OpenFault& fault) const {
  return fault.stands() && needs_no_visit(fault.diagnosis) && is_script(fault.diagnosis.evidence.front().file);
}

void Lifecycle::rerun_failed_scripts() {
  const Duration pause = heartbeats_between_script_runs * fleet_.settings.heartbeat;
  const bool waits = node_.incident && (before_acting() || waits_for_administrator(incident()));
  if (!waits || std::ranges::none_of(node_.faults, [&](const OpenFault& each) { return is_failed_script(each); })) {
    live_.script_task.reset();
    live_.next_script_task = now_ + pause;
  } else if (!live_.script_task && now_ >= live_.next_script_task) {
    live_.script_task = ++fleet_.record.tasks;
  }
}

void Lifecycle::script_results(const CheckRun& run) {
  if (live_.script_task != run.task) return;
  live_.script_task.reset();
  live_.next_script_task = now_ + heartbeats_between_script_runs * fleet_.settings.heartbeat;
  bool cleared = false;
  for (OpenFault& fault : node_.faults) {
    if (!is_failed_script(fault)) continue;
    const std::string& name = fault.diagnosis.evidence.front().file;
    const auto result = std::ranges::find(run.results, name, &CheckResult::name);
    // One that the site has since removed, or set to observe, keeps no node out.
    const bool heeded = result != run.results.end() && !result->observed;
    if (heeded && (result->outcome == CheckOutcome::unknown || blocks(*fleet_.catalog, *result))) continue;
    log_about(fault.diagnosis.component, HistoryKind::signal, fmt::format("The check {} no longer fails", name),
              "agent");
    set_aside(fault.diagnosis);
    fault.progress = OpenFault::Progress::cleared;
    cleared = true;
  }
  if (cleared) review(true);
}

}  // namespace gpumend
