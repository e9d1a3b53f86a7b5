// A technician turns the whole machine off. So while a ticket is open, every node on the machine is cordoned, and its
// work is waited for and evicted as it is before a power cycle. The ticket needs no approval; an eviction for it does.

#include "engine/fleet/hosts.h"
#include "engine/node/node_step.h"
#include "engine/node/waiting.h"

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

// The status is fresh.
bool Lifecycle::machine_is_free() {
  return saw_its_neighbours() && live_.status.jobs.empty() && live_.status.bystanders.empty() &&
         !blocker_of_neighbours(fleet_, whole_, now_);
}

// What a technician must know before anything else.
std::string Lifecycle::ticket_notice(bool free) {
  const std::vector<NodeName> others = neighbours_hit(fleet_, whole_, Action::ticket);
  if (free) {
    std::string text = "The machine is free to touch: it is cordoned, and no job runs on it.";
    if (!live_.status.scheduled) {
      text = "The machine is free to touch once you have checked that nobody uses it, since no scheduler has it.";
    } else if (!others.empty()) {
      text += fmt::format(" The same goes for {}, on the same host.", names_in(others));
    }
    if (controller_on_host(fleet_, whole_, Action::ticket))
      text += " It runs gpumend's only controller, so nothing watches the fleet while it is off.";
    return text;
  }
  const bool busy = !live_.status.jobs.empty() || !live_.status.bystanders.empty();
  return fmt::format(
      "Do not turn it off or open it yet{}.{} Wait until 'gpumend why {}' says that it is free to touch.",
      busy ? ": it still had " + describe_work(live_.status) : "",
      others.empty() ? "" : fmt::format(" The host also runs {}.", names_in(others)), node_.name.str());
}

void Lifecycle::declare_machine(bool free) {
  std::optional<Ticket>& ticket = incident().ticket;
  if (!ticket || (ticket->free_to_touch == free && !ticket->notice.empty())) return;
  ticket->free_to_touch = free;
  const bool first_look = ticket->notice.empty();  // at a ticket that was stored without one
  put_notice(*ticket, ticket_notice(free));
  ticket->technician_called = ticket->technician_called || free;
  enter(Stage::ticketed);
  if (first_look) return step_.judged_tickets.push_back(*ticket);
  announce_notice(*ticket);
}

void Lifecycle::announce_notice(const Ticket& ticket) {
  log_about(ticket.component, HistoryKind::ticket, fmt::format("Ticket {}: {}", ticket.id, ticket.notice));
  page(fmt::format(
           "Ticket {} {}", ticket.id,
           ticket.free_to_touch ? "can begin: the machine is free to touch" : "must wait: the machine is in use"),
       Topic::ticket);
  step_.history.back().ticket = ticket.id;
  step_.tickets.push_back(ticket);
}

// The node has left the host, and its ticket stays. The host's other nodes are cordoned, and their jobs may end.
void Lifecycle::quarantine(Ticket ticket) {
  const HostUse use = use_of_host(fleet_, ticket.host.value_or(node_.name));
  for (const NodeName& guest : use.at_work) fleet_.neighbours_to_cordon.emplace(guest, node_.name);
  if (ticket.notice.empty() || fleet_.guests.contains(ticket.host.value_or(node_.name)))
    declare_host(fleet_, ticket, use);
  step_.tickets.push_back(ticket);
  node_.quarantines.push_back(std::move(ticket));
}

void Lifecycle::review_quarantines() {
  for (Ticket& ticket : node_.quarantines) {
    const NodeName host = ticket.host.value_or(node_.name);
    const HostUse use = use_of_host(fleet_, host);
    if (!fleet_.guests.contains(host) || (use.at_work.empty() && !use.all_seen)) continue;
    Ticket revised = ticket;
    declare_host(fleet_, revised, use);
    if (revised.free_to_touch == ticket.free_to_touch && revised.technician_called == ticket.technician_called)
      continue;
    ticket = std::move(revised);
    announce_notice(ticket);
  }
}

// Runs at every look while the ticket is open.
void Lifecycle::clear_for_technician() {
  if (!saw_its_neighbours()) {
    live_.next_look = now_;
    return;
  }
  const bool held = blocker_to_planning(fleet_, whole_, now_).has_value();
  if (!held) cordon_neighbours();
  const bool free = machine_is_free();
  declare_machine(free);
  if (free && is_draining(incident())) return end_repair(RepairState::succeeded, "the machine is free to touch");

  const bool approved = incident().repair && !repair().approved_by.empty();
  if (!may_evict_for_ticket(whole_)) {
    if (!is_draining(incident())) end_repair(RepairState::cancelled, "there is nothing to evict");
    return;
  }
  if (held && !approved) return end_repair(RepairState::cancelled, "the node is held");
  if (incident().drain.rejected) return;

  if (!incident().repair) propose(Action::ticket);
  if (incident().drain.repair == repair().id || awaits_answer(incident())) {
    reconsider();
  } else {
    seek_authority();
  }
  if (is_draining(incident())) return drain();
  live_.next_look = std::min(live_.next_look, repair().deadline.value_or(Time::max()));
}

}  // namespace gpumend
