// What operators can tell the controller about one node.

#include "engine/lifecycle.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

constexpr Duration enrolment_window = 24h;

std::string because(const event::By& by) { return by.reason.empty() ? "" : ": " + by.reason; }

}  // namespace

Reply Lifecycle::approve(const event::By& by) {
  Repair& open = repair();
  if (open.state != RepairState::awaiting_approval) {
    return refuse(Kind::conflict, "repair {} is already {}, so it needs no approval", open.id, open.state);
  }
  if (open.action != Action::ticket && !fleet_.settings.executors.contains(open.action)) {
    return refuse(Kind::conflict, "{} is no longer configured under 'actions'", open.action);
  }
  open.approved_by = by.actor;
  open.state = RepairState::waiting;
  log(HistoryKind::approval, fmt::format("Approved repair {} ({}){}", open.id, open.action, because(by)), by.actor);
  if (in(Stage::inquiry)) {
    save_repair();
    enter(Stage::queued);
    take_out();
  } else {
    begin_drain();
  }
  return {};
}

Reply Lifecycle::reject(const event::By& by) {
  if (repair().state == RepairState::running) {
    return refuse(Kind::conflict, "repair {} has been issued, and cannot be taken back", repair().id);
  }
  const std::uint64_t id = repair().id;
  log(HistoryKind::approval, fmt::format("Rejected repair {} ({}){}", id, repair().action, because(by)), by.actor);
  end_repair(RepairState::cancelled, "rejected by " + by.actor, by.actor);
  if (!out_of_service(node_)) {
    node_.signals.clear();
    close();
    return {};
  }
  incident().doubt = fmt::format("{} rejected repair {}", by.actor, id);
  enter(Stage::parked);
  return {};
}

Reply Lifecycle::choose(Action action, const event::By& by) {
  if (action != Action::ticket && !fleet_.settings.executors.contains(action)) {
    return refuse(Kind::invalid, "{} is not configured under 'actions'", action);
  }
  if (!out_of_service(node_)) {
    return refuse(Kind::conflict, "{} is in service; a repair can be chosen only for a node that is out",
                  node_.name.str());
  }
  if (in(Stage::repairing)) return refuse(Kind::conflict, "repair {} is running; wait for it to end", repair().id);
  if (in(Stage::ticketed) && action == Action::ticket) return refuse(Kind::conflict, "the node has an open ticket");

  end_repair(RepairState::cancelled, fmt::format("{} chose {} instead", by.actor, action), by.actor);
  end_ticket(TicketState::cancelled);
  if (in(Stage::releasing)) incident().cordon.expected = false;
  incident().forced = false;
  propose(action);
  repair().approved_by = by.actor;
  repair().state = RepairState::waiting;
  save_repair();
  log(HistoryKind::approval, fmt::format("Chose repair {} ({}){}", repair().id, action, because(by)), by.actor);
  enter(Stage::planning);
  return {};
}

Reply Lifecycle::release(bool force, const event::By& by) {
  if (!node_.incident) return refuse(Kind::conflict, "{} is in service, with nothing to release", node_.name.str());
  if (in(Stage::repairing) && !force) {
    return refuse(Kind::conflict,
                  "repair {} is running, and the node is validated when it ends; --force overrides both", repair().id);
  }
  // A repair that has run is still judged by the validation that follows.
  if (force || !in(Stage::validating)) end_repair(RepairState::cancelled, "released by " + by.actor, by.actor);
  end_ticket(TicketState::cancelled);
  node_.signals.clear();
  node_.noted.clear();
  if (!out_of_service(node_)) {
    log(HistoryKind::release, "Dismissed the fault of a node that was still in service" + because(by), by.actor);
    close();
  } else if (force) {
    log(HistoryKind::release, "Released without validation, as an override" + because(by), by.actor);
    incident().forced = true;
    live_.acting = false;
    enter(Stage::releasing);
  } else {
    begin_validation("Release requested" + because(by), by.actor);
  }
  return {};
}

Reply Lifecycle::finish_ticket(const event::By& by) {
  const std::optional<Ticket>& ticket = incident().ticket;
  if (!ticket || !in(Stage::ticketed)) return refuse(Kind::conflict, "that ticket is already done");
  log(HistoryKind::ticket, fmt::format("Ticket {} is done{}", ticket->id, because(by)), by.actor);
  end_ticket(TicketState::done);
  const bool same_boot = worst_fault().has_value();
  node_.signals.clear();
  node_.noted.clear();
  incident().issued = {};
  begin_validation("The technician's work is done");
  incident().validation.needs_proof = same_boot;
  return {};
}

// For a node that is still in service, and whose fault has just been muted.
void Lifecycle::dismiss_muted(const event::By& by) {
  log(HistoryKind::mute, fmt::format("Dismissed {}, which is now muted", incident().fault.signature), by.actor);
  set_aside(incident().fault);
  close();
  review(false);
}

void Lifecycle::allow_enrolment(const event::By& by) {
  node_.may_enrol_until = now_ + enrolment_window;
  log(HistoryKind::enrolment,
      fmt::format("The node may enrol once more within {}{}", format_duration(enrolment_window), because(by)),
      by.actor);
}

}  // namespace gpumend
