#include "engine/node/revision.h"

#include "detect/diagnosis/root_cause.h"
#include "engine/fleet/ladders.h"

namespace gpumend {

bool Revision::outranks_current_fault(const Diagnosis& fault, bool had_fault) const {
  const Diagnosis& current = incident().fault;
  if (const OpenFault* open = faults_.current(); open != nullptr && !open->stands()) return true;
  if (const OpenFault* open = faults_.current(); open != nullptr && open->progress == OpenFault::Progress::unseen)
    return fault.verdict > current.verdict || (fault.verdict == current.verdict && fault.action() >= open->needs);
  return had_fault || fault.verdict >= current.verdict;
}

void Revision::revise(const Diagnosis& fault) {
  NodeIncident& open = case_.edit();
  const bool changed = fault.signature != open.fault.signature || fault.ladder != open.fault.ladder ||
                       !same_part(fault.component, open.fault.component);
  const auto old_wait = patience(open.fault, policy_.wait_for_idle);
  const auto new_wait = patience(fault, policy_.wait_for_idle);
  if (new_wait && new_wait != old_wait) {  // the new wait runs from now, but ends no later than the old
    open.drain.since = old_wait ? std::min(now_, open.drain.since + *old_wait - *new_wait) : now_;
    open.drain.owners_told = false;
    scheduler_.read_at(now_);
  }
  const bool other_part = !same_part(fault.component, open.fault.component);
  const bool worse = fault.verdict >= open.fault.verdict;
  const bool separate = open.fault.signature == manual_signature || now_ - open.fault_since > cascade_window;
  case_.adopt(fault);
  if (!changed) {
    // More may now be known of the part, such as its serial number.
    if (open.repair && open_repair().signature == fault.signature &&
        std::exchange(case_.repair().component, open.fault.component) != open.fault.component)
      case_.save_repair();
    return;
  }
  if (worse) learning_.note_new_fault(separate);
  if ((worse || other_part) && in<phase::Rejected>())
    log_.page("The node, whose repair was rejected, has a new fault: " + fault.summary);
  if (open.repair) revise_repair(new_wait && !old_wait);
}

void Revision::revise_repair(bool evicts_now) {
  const Diagnosis& fault = incident().fault;
  Repair& waiting = case_.repair();
  const Action was = waiting.action;
  const Action action = rung_for(fleet_, node_, now_);
  const bool must_ask = policy_.consent_for(fault.signature).unattended == false;
  const bool wrong_part = was == Action::gpu_reset && !same_part(fault.component, waiting.component);
  // An approval stands while the action can still work, and does no more than the approver was shown.
  const bool approval_stands = !waiting.approved_by.empty() && action <= was && !wrong_part && !evicts_now && !must_ask;
  // A person may be approving this repair's id right now, so it must not turn into an action that loses data.
  if (!approval_stands &&
      ((action != was && loses_data(action)) || action == Action::ticket || !out_of_service(record_))) {
    case_.end_repair(RepairState::cancelled, "the diagnosis is now " + fault.signature);
  } else {
    waiting.signature = fault.signature;
    waiting.component = fault.component;
    waiting.summary = fault.summary;
    if (!approval_stands) {
      log_.write(HistoryKind::recommendation,
                 fmt::format("Repair {} is now a {} for {}{}", waiting.id, action, fault.signature,
                             action == was ? "" : fmt::format(", in place of a {}", was)));
      waiting.action = action;
      waiting.withdraw_approval();
      waiting.overrides = false;
      waiting.state = RepairState::awaiting_approval;
    }
    case_.save_repair();
  }
  if (out_of_service(record_)) case_.move_to(phase::Planning{});
}

}  // namespace gpumend
