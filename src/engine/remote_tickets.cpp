// Some faults that a check finds need an administrator and no visit: a full disk, a lost mount, a site's own check.
// Their ticket clears no machine and calls no technician. Since nobody has their hands in the machine, it can also end
// by itself.

#include "engine/lifecycle.h"

namespace gpumend {

bool Lifecycle::needs_no_visit(const Diagnosis& fault) const {
  const Signature* signature = fleet_.catalog->find(fault.signature);
  // A test under load may fail under the same signature, and nothing would say when that has passed.
  return signature != nullptr && signature->remote && found_by_check(fault) &&
         std::ranges::count(health().checks, fault.evidence.front().file, &CheckResult::name) > 0;
}

bool Lifecycle::no_fault_needs_a_visit() {
  return needs_no_visit(incident().fault) && std::ranges::all_of(node_.faults, [&](const OpenFault& each) {
           return !each.stands() || needs_no_visit(each.diagnosis);
         });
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
  const auto stands = [](const OpenFault& each) { return each.stands(); };
  const auto other = std::ranges::find_if(node_.faults, [&](const OpenFault& each) {
    return each.stands() && !each.is(incident().fault) && !needs_no_visit(each.diagnosis);
  });
  if (other != node_.faults.end()) {
    end_ticket(TicketState::cancelled);
    take_up(*other);
  } else if (!node_.faults.empty() && std::ranges::none_of(node_.faults, stands)) {
    end_ticket(TicketState::cancelled);
    begin_validation("The check that failed no longer does");
  }
}

}  // namespace gpumend
