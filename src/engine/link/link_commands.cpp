#include "engine/link/link_faults.h"
#include "engine/link/port_ladder.h"

namespace gpumend {

// What operators can tell the controller about the fault of a link or a switch.

Reply LinkFaults::take(FabricFaultId fault, const event::Approve& event) {
  Handling each = handle(fault.id);
  const Repair& repair = each.incident.repair();
  if (Reply same = check_unanswered(repair, event.expected); !same) return same;
  if (!event.instead || *event.instead == repair.action) return each.workflow.approve(event.by);
  if (event.instead == Action::ticket) return take(fault, event::Reject{event.repair, event.by});
  return refuse(Refusal::Kind::invalid, "repair {} is of a link, and only a ticket can take its place", repair.id);
}

// The link stays in service, so nothing is gained by waiting. It goes to a technician.
Reply LinkFaults::take(FabricFaultId fault, const event::Reject& event) {
  Handling each = handle(fault.id);
  const Action action = each.incident.repair().action;
  if (Reply same = check_unanswered(each.incident.repair(), event.expected); !same) return same;
  return each.workflow.reject(event.by).map([&] {
    each.fault.left_up = fmt::format("{} rejected its {}", event.by.actor, action);
    each.workflow.open_ticket();
  });
}

Reply LinkFaults::take(FabricFaultId fault, const event::FinishTicket& event) {
  Handling each = handle(fault.id);
  if (!each.fault.in<phase::Ticketed>())
    return refuse(Refusal::Kind::conflict, "ticket {} is already done", event.ticket);
  each.workflow.finish_ticket(event.by);
  go_on_despite_observing(each.fault);
  return {};
}

void LinkFaults::go_on_despite_observing(LinkIncident& fault) const {
  const auto observes = [](const PolicyInForce& each) { return each.policy->observes(); };
  if (phase::Validating* validation = fault.validation())
    validation->requested = std::ranges::any_of(policies_for(fleet_, fault), observes);
}

Reply LinkFaults::dismiss(const event::DismissFabricFault& event) {
  if (!fabric_.incidents.open().contains(event.fault)) {
    const bool existed = event.fault > 0 && event.fault <= fleet_.record.fabric_faults;
    return existed ? refuse(Refusal::Kind::conflict, "fault {} is already closed", event.fault)
                   : refuse(Refusal::Kind::not_found, "there is no fault {}", event.fault);
  }
  Handling each = handle(event.fault);
  LinkIncident& fault = each.fault;
  if (fault.in<phase::Repairing>())
    return refuse(Refusal::Kind::conflict, "fault {} has a repair under way; wait for it to end", fault.id);
  const std::string outcome = "dismissed by " + event.by.actor + because(event.by);
  // Dismissing it a second time gives up on enabling the port.
  if (!std::exchange(fault.dismissed, true) && fault.disabled) {
    each.incident.end_ticket(TicketState::cancelled);
    each.incident.log(HistoryKind::release,
                      fmt::format("Fault {} is dismissed, and its port is to be enabled", fault.id), event.by.actor);
    fault.outcome = outcome;
    each.incident.move_to(phase::Releasing{.forced = true});
    go_on_despite_observing(fault);
    return {};
  }
  if (fault.disabled) {
    each.incident.log(
        HistoryKind::page,
        fmt::format("Fault {} was dismissed twice, so gpumend gives up on enabling {}. It stays disabled until you "
                    "enable it",
                    fault.id, fault.port.str()),
        self);
  }
  // The person means its links that are dark to be gone.
  Links kept = fabric_.links();
  std::erase_if(kept, [&](const auto& entry) {
    const Link& link = entry.second;
    const bool of_switch = fault.signature == "switch-down" &&
                           (link.near.device == fault.device.str() || link.far.device == fault.device.str());
    return link.state != LinkState::up && (of_switch || std::ranges::count(fault.links, entry.first) > 0);
  });
  topology_.set_links(std::move(kept));
  each.incident.close(outcome, event.by.actor);
  return {};
}

}  // namespace gpumend
