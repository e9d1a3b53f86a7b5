#include "engine/node/ticket_review.h"

#include "engine/node/reachability.h"

namespace gpumend {

void TicketReview::review() {
  if (has_incident() && incident().waits_for_administrator()) review_administrators_ticket();
  if (has_incident() && incident().waits_for_technician()) review_technicians_ticket();
}

void TicketReview::cancel_for(const OpenFault& fault) {
  case_.end_ticket(TicketState::cancelled);
  case_.take_up(fault);
  case_.move_to(phase::Planning{});
}

// It ends by itself when its check passes.
void TicketReview::review_administrators_ticket() {
  const bool silent = now_ - node_.live.agent.silent_since() >= settings().silence;
  if (silent && !record_.membership.absence) page_for_silence(log_);
  const auto still_fails = [&](const OpenFault& each) {
    return each.stands() && site_checks_.needs_no_visit(each.diagnosis);
  };
  const auto other = std::ranges::find_if(record_.faults, [&](const OpenFault& each) {
    return !each.is(incident().fault) && site_checks_.needs_other_work(each);
  });
  if (other != record_.faults.end()) {
    cancel_for(*other);
  } else if (!record_.faults.empty() && std::ranges::none_of(record_.faults, still_fails)) {
    case_.end_ticket(TicketState::cancelled);
    workflow_.begin_validation("The check that failed no longer does");
  }
}

// A ticket may wait long for a job, as a degraded node's does. A fault that cannot wait so long goes first, and the
// ticket is opened anew after it.
void TicketReview::review_technicians_ticket() {
  if (incident().ticket.value_or(Ticket()).technician_called) return;
  const auto own_wait = patience(incident().fault, policy_.wait_for_idle);
  const auto urgent = std::ranges::find_if(record_.faults, [&](const OpenFault& each) {
    const auto wait = patience(each.diagnosis, policy_.wait_for_idle);
    return each.stands() && !each.on_ticket && wait && *wait < own_wait.value_or(Duration::max());
  });
  if (urgent == record_.faults.end()) return;
  case_.end_repair(RepairState::cancelled, "a more urgent fault has come");
  cancel_for(*urgent);
}

}  // namespace gpumend
