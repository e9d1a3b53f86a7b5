#include "engine/node/node_validation.h"

#include "engine/node/jobs_at_stake.h"

namespace gpumend {

ValidationResult NodeValidation::start(const std::string& why, std::string_view actor) {
  const NodeIncident& open = incident();
  // A person may choose an action that is too light for the fault, and a dead GPU can be very quiet.
  case_.validation().needs_proof =
      open.repair && open.repair->action < open.fault.action() && open.fault_boot == boot();
  faults_.track(FaultTracker::SignalsGone::wiped);
  if (open.repair && open.repair->issued) faults_.treat_by(*open.repair, case_.validation().action_done);
  if (!policy_.validation.enabled) {
    log_.write(HistoryKind::validation, why + ". The policy has no validation", actor);
    return pass_unless_still_broken("it was not validated");
  }

  if (open.burn_in) health_.edit().burn_in = TestRun{.suite = policy_.burn_in.suite, .started = now_};
  if (open.ticket) fabric_validator_.forget_old_readings();
  ask_for_checks();
  // The checks will find again whatever is still there.
  signals_.remove_if([](const Signal& each) { return !each.file.empty(); });
  requests_.raise();
  faults_.track(FaultTracker::SignalsGone::wiped);
  log_.write(HistoryKind::validation, why + ". Validating", actor);
  const std::optional<Diagnosis> fault = faults_.worst();
  return fault ? validation_faults_.judge(*fault) : ValidationResult();
}

void NodeValidation::ask_for_checks() {
  phase::Validating& validation = case_.validation();
  validation.awaits_idle = incident().burn_in || health().testable_since.has_value();
  validation.task = validation.awaits_idle ? std::nullopt : std::optional(out_.new_id(&FleetRecord::tasks));
  validation.under_load = false;
  validation.step = 0;
  if (validation.awaits_idle) scheduler_.read_at(now_);
}

void NodeValidation::retry_checks() {
  if (!in<phase::Validating>()) return;
  std::optional<Time>& retry_at = case_.validation().retry_at;
  if (!retry_at) return;
  if (now_ < *retry_at) return wake_by(*retry_at);
  retry_at.reset();
  ask_for_checks();
}

void NodeValidation::take_status() {
  NodeIncident& open = case_.edit();
  phase::Validating& validation = case_.validation();
  if (validation.fabric >= FabricValidation::reserve) return fabric_validator_.make_way_for_sweep();
  const bool idle = status().jobs.empty();
  if (!idle && validation.under_load && validation.task) ask_for_checks();
  if (!validation.awaits_idle) return;
  // After a false alarm the light checks will do, unless the alarm was about a GPU. A test that a person asked for is
  // worth waiting for.
  const bool load_wanted =
      open.burn_in || open.ticket || needs_.must_load_gpus() || (open.repair && !validation.requested);
  if (!idle && load_wanted) {
    if (log_.should_log(fmt::format("tests wait {}", open.id))) {
      log_.write(HistoryKind::drain, fmt::format("Its tests wait for {} to end", describe(status().jobs)));
      open.remind_at = now_ + policy_.approval.deadline;
    }
    return;
  }
  validation.awaits_idle = false;
  validation.under_load = idle;
  validation.task = out_.new_id(&FleetRecord::tasks);
  if (!idle) return;
  health_.edit().last_test =
      TestRun{.suite = open.burn_in ? policy_.burn_in.suite : policy_.validation.suite, .started = now_};
}

void NodeValidation::take_progress(const TestProgress& progress, Time expected_end) {
  if (!in<phase::Validating>()) return;
  phase::Validating& validation = case_.validation();
  if (validation.task != progress.task || progress.step <= validation.step) return;
  validation.step = progress.step;
  case_.edit().remind_at = expected_end + policy_.validation.soak;
}

void NodeValidation::restart_soak() {
  if (in<phase::Validating>() && case_.validation().soak_until)
    case_.validation().soak_until = now_ + policy_.validation.soak;
}

ValidationResult NodeValidation::take_report(const AgentReport& report) {
  if (!report.problem.empty()) restart_soak();
  phase::Validating& validation = case_.validation();
  if (!validation.soak_until) return {};
  const Time soak_end = *validation.soak_until;
  // Only an agent that has read to the end of its log can say that the log was quiet.
  if (!job_validator_.has_passed() || now_ < soak_end || !report.caught_up || !report.problem.empty()) return {};
  if (!status().unfit.empty() || record_.membership.absence) return {};
  // The agent had not yet said that it has tests when this validation began.
  if (!validation.under_load && needs_.must_load_gpus()) {
    validation.soak_until.reset();
    ask_for_checks();
    return {};
  }

  ValidationResult result = await_detectors(soak_end);
  if (result.has_passed()) result = fabric_validator_.judge();
  if (result.has_passed()) result = pass_unless_still_broken("the node passed validation");
  if (!result.has_passed()) return result;
  log_.write(HistoryKind::validation,
             fmt::format("Validation passed: the fault is gone, and the log was quiet for {}{}",
                         format_duration(policy_.validation.soak), needs_.load_caveat()));
  health_.end_test_run(TestState::passed, "");
  return result;
}

// A detector that asked for the repair gets the validation's timeout to notice it, and to withdraw its request.
ValidationResult NodeValidation::await_detectors(Time soak_end) {
  const RepairRequest* standing = requests_.first_standing();
  if (standing == nullptr) return ValidationResult::passed("");
  if (now_ < soak_end + policy_.validation.timeout) return {};
  requests_.unserve_standing();
  requests_.raise();
  if (const auto fault = faults_.worst()) case_.adopt(*fault);
  return ValidationResult::failed(fmt::format("{} still says '{}'", standing->detector, standing->reason));
}

// A bad DIMM or a lost disk can be very quiet, and a person may have chosen a reboot for it.
ValidationResult NodeValidation::pass_unless_still_broken(std::string outcome) const {
  const OpenFault* fault = faults_.current();
  if (fault == nullptr || faults_.ends_with_validation(*fault)) return ValidationResult::passed(std::move(outcome));
  return ValidationResult::failed(fmt::format(
      "nothing has been done that could cure {}. If that is a false alarm, 'gpumend release {}' dismisses it",
      fault->diagnosis.signature, name().str()));
}

}  // namespace gpumend
