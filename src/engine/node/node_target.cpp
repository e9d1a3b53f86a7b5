#include "engine/node/node_target.h"

#include "engine/fleet/ladders.h"
#include "engine/node/jobs_at_stake.h"
#include "engine/node/node_stakes.h"

namespace gpumend {

Action NodeTarget::next_rung() { return rung_for(fleet_, node_, now_); }

std::string NodeTarget::reason_to_validate() const {
  if (incident().fault.signature == shared_host_signature && incident().last_failure.empty())
    return "The repair that it made way for is over";
  if (incident().burn_in && incident().fault.signature == manual_signature && incident().last_failure.empty())
    return "Its burn-in begins";
  const OpenFault* fault = parts_.faults.current();
  return fault != nullptr && !fault->stands() ? "Its fault may be over without a repair" : "";
}

std::string NodeTarget::reason_to_drop(Action action) {
  const bool possible = !disruptive(action) || executors_for(fleet_, node_, now_).contains(action);
  return possible ? "" : "its action can no longer be carried out";
}

Repair NodeTarget::draft_repair() const {
  const Diagnosis& fault = incident().fault;
  return {.node = name(), .signature = fault.signature, .component = fault.component, .summary = fault.summary};
}

std::string NodeTarget::describe_choice(Action action) const {
  return gpumend::describe_choice(fleet_, node_, action, now_);
}

bool NodeTarget::knows_the_stakes() const { return shows_its_neighbours(status(), fleet_, node_, now_); }

Stakes NodeTarget::stakes(Action action) const { return stakes_of(fleet_, node_, action, parts_.requests.doubt()); }

std::string NodeTarget::prepare_test() {
  parts_.requests.serve(Action::validate, true);
  const Diagnosis& fault = incident().fault;
  if (fault.action() != Action::validate) {
    signals_.clear();
    return "A person asked for it";
  }
  // The test is a rung of this fault's ladder, so it is climbed past if the fault shows again.
  parts_.attempts.add(fault, Action::validate, now_, open_repair().id);
  parts_.incident.edit().treated_at = record_.log;
  signals_.set_aside(fault);
  return "A test comes before any repair";
}

// A read of the scheduler can only start the tests. The agent's reports decide the validation.
ValidationResult NodeTarget::validate() {
  parts_.validation.take_status();
  return {};
}

void NodeTarget::validation_passed() {
  if (incident().ticket) parts_.learning.note_ticket_worked();
}

bool NodeTarget::take_up_next_fault() {
  parts_.faults.end_validated();
  const OpenFault* next = next_fault(record_.faults);
  if (next != nullptr) parts_.incident.take_up(OpenFault(*next));
  return next != nullptr;
}

void NodeTarget::ticket_done() {
  parts_.requests.serve(Action::ticket, true);
  log_.forget_all();
  parts_.faults.treat_by_technician();
  parts_.incident.edit().treated_at = {};
}

}  // namespace gpumend
