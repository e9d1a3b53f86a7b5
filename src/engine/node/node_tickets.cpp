#include "engine/node/node_tickets.h"

#include "engine/fleet/hosts.h"
#include "engine/node/jobs_at_stake.h"
#include "engine/node/ticket_text.h"
#include "engine/repair/tickets.h"

namespace gpumend {

void NodeTickets::write(Ticket& ticket, bool again) {
  NodeIncident& open = case_.edit();
  ticket.host = record_.host ? record_.host : node_.place.hypervisor;  // it may have been migrated since the last visit
  case_.add_serial_to_fault(parts_);
  describe_incident(ticket, fleet_, node_, health());

  // A person who orders a ticket wants a technician.
  const bool ordered = open.repair.has_value();
  if (!ordered && site_checks_.no_fault_needs_a_visit() && (!again || ticket.remote)) {
    address_to_administrator(ticket, catalog(), open.fault);
  } else {
    ticket.remote = false;
    ticket.free_to_touch = neighbours_hit(fleet_, node_, Action::ticket).empty() && machine_is_free();
    ticket.technician_called = ticket.free_to_touch;
    put_notice(ticket, notice_for(fleet_, node_, ticket.free_to_touch));
  }
  const bool summary_says_little = open.fault.signature == manual_signature && !open.last_failure.empty();
  if (summary_says_little) ticket.summary += ", which failed: " + open.last_failure;

  if (!again) attempts_.add(open.fault, Action::ticket, now_);
  open.may_enrol = !ticket.remote;
  open.ticket_boot = boot();
  open.acted = open.acted || ticket.technician_called;
  faults_.put_on_ticket();
}

std::optional<Clearance> NodeTickets::tend(bool held) {
  if (!neighbours_.confirm_read()) return std::nullopt;
  if (!held) neighbours_.cordon();
  const bool free_to_touch = machine_is_free();
  declare_machine(free_to_touch);
  return Clearance{free_to_touch, may_evict_for_ticket(node_)};
}

bool NodeTickets::machine_is_free() const {
  return shows_its_neighbours(status(), fleet_, node_, now_) && status().jobs.empty() && status().bystanders.empty() &&
         !blocker_of_neighbours(fleet_, node_, now_);
}

void NodeTickets::declare_machine(bool free_to_touch) {
  std::optional<Ticket>& ticket = case_.edit().ticket;
  if (!ticket || (ticket->free_to_touch == free_to_touch && !ticket->notice.empty())) return;
  ticket->free_to_touch = free_to_touch;
  const bool had_no_notice = ticket->notice.empty();  // format 1 stored none
  put_notice(*ticket, notice_for(fleet_, node_, free_to_touch));
  ticket->technician_called = ticket->technician_called || free_to_touch;
  case_.move_to(phase::Ticketed{});
  if (had_no_notice) return out_.save_quietly(*ticket);
  announce_notice(*ticket, log_, out_);
}

void NodeTickets::mention_faults_that_the_ticket_lacks() {
  std::optional<Ticket>& ticket = case_.edit().ticket;
  if (!ticket || ticket->remote) return;
  for (const OpenFault& each : record_.faults) {
    const Diagnosis& fault = each.diagnosis;
    const bool from_the_work = found_by_check(fault) && can_clear(each, catalog());
    if (!each.stands() || !each.needs_hardware() || each.on_ticket || from_the_work ||
        same_part(fault.component, ticket->component) || !log_.should_log("not on the ticket " + key_of(fault)))
      continue;
    const std::string news = fmt::format(
        "Since ticket {} was opened, the node has had another fault: {} {}", ticket->id, work_for(catalog(), each),
        "See to it in the same visit if you can. It gets its own ticket after this one.");
    log_.write_about(fault.component, HistoryKind::page, news);
    ticket->instructions += " " + news;
    out_.save(*ticket);
  }
}

}  // namespace gpumend
