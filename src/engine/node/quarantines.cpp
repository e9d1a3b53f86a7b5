#include "engine/node/quarantines.h"

#include "engine/fleet/hosts.h"
#include "engine/node/ticket_text.h"
#include "engine/repair/tickets.h"

namespace gpumend {
namespace {

std::string quarantine_notice(const Fleet& fleet, const NodeName& leaver, const HostUse& use) {
  if (use.at_work.empty() && !use.all_seen) {
    return "Do not turn it off or open it yet: gpumend has still to see what runs on the host. This ticket will say "
           "when it has.";
  }
  if (use.at_work.empty() && use.out_of_reach.empty())
    return "The machine is free to touch: no node on it is in service, and no job runs on it.";
  if (use.at_work.empty()) {
    return fmt::format(
        "Do not turn it off or open it yet: the host still runs {}, which gpumend cannot cordon. Have that drained by "
        "hand first.",
        names_in(use.out_of_reach));
  }
  std::string text = fmt::format(
      "Do not turn it off or open it yet: the host still runs {}. This ticket will say when that has changed.",
      names_in(use.at_work));
  const auto takes_orders = [&](const NodeName& name) {
    return name != leaver && !retired(fleet.nodes.at(name).record);
  };
  if (const auto node = std::ranges::find_if(use.at_work, takes_orders); node != use.at_work.end())
    text += fmt::format(" To have the jobs there evicted, run 'gpumend repair {} ticket'.", node->str());
  return text;
}

// A technician is called once gpumend has done all that it can.
void declare_host(const Fleet& fleet, Ticket& ticket, const HostUse& use) {
  const bool cleared = use.at_work.empty() && use.all_seen;
  ticket.free_to_touch = cleared && use.out_of_reach.empty();
  ticket.technician_called = ticket.technician_called || cleared;
  put_notice(ticket, quarantine_notice(fleet, ticket.node, use));
}

}  // namespace

void Quarantines::end_migration(bool moved) {
  const std::optional<NodeName> spare = std::exchange(case_.repairing().spare, std::nullopt);
  if (!spare) return;
  const NodeName suspect = moved ? host_of(node_) : *spare;
  Ticket ticket = blank_or_reopened(std::nullopt, name(), out_);
  ticket.host = suspect;
  case_.add_serial_to_fault(parts_);
  describe_incident(ticket, fleet_, node_, health());
  add_last_failure(ticket, incident());
  if (moved) {
    std::erase(ticket.tried, Action::migrate);
    ticket.rma = rma_criterion(ticket, catalog().find(ticket.signature));
    host_ = spare;
  } else {
    ticket = {.id = ticket.id,
              .node = ticket.node,
              .host = suspect,
              .location = ticket.location,
              .signature = ticket.signature,
              .created = now_};
    ticket.summary = fmt::format("{} did not come up on this spare, as far as is known", name().str());
    ticket.instructions = fmt::format("Go to {}, and make it ready as a spare again. Then run 'gpumend done {}'.",
                                      whereabouts(ticket), ticket.id);
  }
  ticket.technician_called = false;
  if (!moved && boot() != incident().treated_at.boot) {
    ticket.free_to_touch = false;
    ticket.technician_called = true;
    put_notice(ticket,
               fmt::format("Do not turn it off or open it yet: {0} may be running on it. Check where {0} runs first.",
                           name().str()));
  }
  log_.write(HistoryKind::ticket,
             fmt::format("{}The host {} is quarantined under ticket {}",
                         moved ? "The node now runs on " + spare->str() + ". " : "", suspect.str(), ticket.id));
  announces_ticket(log_.page(fmt::format("Ticket {} needs a technician: {}", ticket.id, ticket.summary)), ticket);
  add(std::move(ticket));
}

void Quarantines::leave_ticket_with_host() {
  const std::vector<NodeName> guests = neighbours_hit(fleet_, node_, Action::ticket);
  std::optional<Ticket>& ticket = case_.edit().ticket;
  if (!incident().waits_for_technician() || !ticket || guests.empty() || host_of(node_) == name()) return;
  announces_ticket(log_.page(fmt::format("Ticket {} stays open for the host {}", ticket->id, host_of(node_).str())),
                   *ticket);
  add(std::move(*ticket));
  ticket.reset();
}

// The host's other nodes are cordoned, and their jobs may run to their end.
void Quarantines::add(Ticket ticket) {
  const HostUse use = use_of_host(fleet_, ticket.host.value_or(name()), now_);
  for (const NodeName& guest : use.at_work) out_.follow_ups().neighbours_to_cordon.emplace(guest, name());
  if (ticket.notice.empty() || fleet_.guests().contains(ticket.host.value_or(name())))
    declare_host(fleet_, ticket, use);
  out_.save(ticket);
  quarantines_.push_back(std::move(ticket));
}

void Quarantines::review() {
  for (Ticket& ticket : quarantines_) {
    const NodeName host = ticket.host.value_or(name());
    const HostUse use = use_of_host(fleet_, host, now_);
    if (!fleet_.guests().contains(host) || (use.at_work.empty() && !use.all_seen)) continue;
    Ticket revised = ticket;
    declare_host(fleet_, revised, use);
    if (revised.free_to_touch == ticket.free_to_touch && revised.technician_called == ticket.technician_called)
      continue;
    ticket = std::move(revised);
    announce_notice(ticket, log_, out_);
  }
}

Reply Quarantines::finish(const event::FinishTicket& event) {
  const auto held = std::ranges::find(quarantines_, event.ticket, &Ticket::id);
  const HostUse use = use_of_host(fleet_, held->host.value_or(name()), now_);
  if (!event.by_tracker && !use.at_work.empty()) {
    return refuse(Refusal::Kind::conflict,
                  "ticket {} cannot be done yet: the machine is not free to touch, since it still runs {}", held->id,
                  names_in(use.at_work));
  }
  held->state = TicketState::done;
  held->ended = now_;
  log_.write_about(held->component, HistoryKind::ticket,
                   fmt::format("Ticket {} is done, which ends the host's quarantine{}", held->id, because(event.by)),
                   event.by.actor);
  out_.save(*held);
  quarantines_.erase(held);
  return {};
}

}  // namespace gpumend
