#include "engine/node/commands.h"

#include "engine/node/jobs_at_stake.h"
#include "engine/node/order_checks.h"

namespace gpumend {

Reply NodeCommands::take(const event::Approve& event) {
  if (Reply same = check_unanswered(open_repair(), event.expected); !same) return same;
  if (event.instead && *event.instead != open_repair().action)
    return choose({name(), *event.instead, event.by, false, event.acknowledged});
  return workflow_.approve(event.by).map([&] {
    if (!in<phase::Confirming>()) return;
    case_.move_to(phase::Queued{});
    admission_.take_out();
  });
}

Reply NodeCommands::take(const event::Reject& event) {
  if (Reply same = check_unanswered(open_repair(), event.expected); !same) return same;
  const std::uint64_t repair = open_repair().id;
  return workflow_.reject(event.by).map([&] {
    if (in<phase::Ticketed>()) return;
    case_.edit().doubt = fmt::format("{} rejected repair {}", event.by.actor, repair);
    // A node in service that has a live fault still waits for its cordon.
    if (!out_of_service(record_) && !faults_.any_shows() && record_.faults.empty()) case_.close();
  });
}

Reply NodeCommands::choose(const event::ChooseRepair& event) {
  const Action action = event.action;
  const bool overrides = event.overrides;
  const event::Actor& by = event.by;
  if (Reply possible = check_action(fleet_, node_, event, now_); !possible) return possible;
  // Ordering the ticket again gives the authority to evict for it.
  const bool keeps_ticket = has_incident() && incident().waits_for_technician() && action == Action::ticket;
  if (keeps_ticket && !may_evict_for_ticket(node_)) return cordon_neighbours_again(by);
  if (Reply safe = check_dangers(fleet_, node_, event); !safe) return safe;

  // A node that only makes way for work on its host has no fault by which to judge how long its jobs may run on.
  if (!has_incident() || incident().fault.signature == shared_host_signature) {
    std::string summary = fmt::format("{} asked for a {}{}", by.actor, action, because(by));
    if (!record_.overridden.empty())
      summary += ". It had been returned with this fault unrepaired: " + record_.overridden;
    const Diagnosis order = fault_named(manual_signature, summary);
    if (!has_incident()) case_.open(order, phase::Queued{});
    case_.adopt(order);
    case_.edit().fault_boot.clear();
  }
  case_.end_repair(RepairState::cancelled, fmt::format("{} chose {} instead", by.actor, action), by.actor);
  if (keeps_ticket) {
    neighbours_.cordon_anew();
  } else {
    case_.end_ticket(TicketState::cancelled);
  }
  case_.edit().drain.rejected = false;

  workflow_.propose(action);
  case_.repair().approved_by = by.actor;
  case_.repair().overrides = overrides;
  case_.repair().state = RepairState::waiting;
  case_.save_repair();
  log_.write(HistoryKind::approval,
             fmt::format("Chose repair {} ({}){}{}", open_repair().id, action,
                         overrides ? ", overriding budgets, breakers and delays" : "", because(by)),
             by.actor);
  if (out_of_service(record_)) {
    case_.move_to(keeps_ticket ? Phase(phase::Ticketed{}) : phase::Planning{});
  } else {
    case_.move_to(phase::Queued{});
    admission_.take_out();
  }
  return {};
}

Reply NodeCommands::cordon_neighbours_again(const event::Actor& by) {
  if (std::ranges::all_of(status().neighbours, &NeighbourStatus::cordoned))
    return refuse(Refusal::Kind::conflict, "the node has an open ticket");
  neighbours_.cordon_anew();
  log_.write(HistoryKind::ticket, "Asked for the host's other nodes to be cordoned again" + because(by), by.actor);
  return {};
}

Reply NodeCommands::release(bool force, const event::Actor& by) {
  if (in<phase::Retired>()) return refuse_retired(name());
  if (!has_incident())
    return refuse(Refusal::Kind::conflict, "{} is in service, with nothing to release", name().str());
  if (in<phase::Repairing>()) {
    return refuse(Refusal::Kind::conflict,
                  "repair {} has been issued, and would hit any job that started now; wait for it to end",
                  open_repair().id);
  }
  if (force) case_.page_for_override(fmt::format("{} released the node without validation", by.actor));
  if (!force && !out_of_service(record_))
    case_.page_for_override(fmt::format("{} dismissed the fault of a node that is in service", by.actor));
  // A repair that has run is still judged by the validation that follows.
  if (force || !in<phase::Validating>()) case_.end_repair(RepairState::cancelled, "released by " + by.actor, by.actor);
  case_.end_ticket(TicketState::cancelled);
  requests_.end_all(RequestState::dismissed, "released by " + by.actor);
  faults_.dismiss(force ? std::nullopt : std::optional(incident().fault.signature), by.actor);
  if (force || !out_of_service(record_)) faults_.forget_those_that_do_not_stand();
  if (!out_of_service(record_)) {
    log_.write(HistoryKind::release, "Dismissed the fault of a node that was still in service" + because(by), by.actor);
    case_.close();
    return {};
  }
  if (force) {
    log_.write(HistoryKind::release, "Released without validation, as an override" + because(by), by.actor);

    health_.end_test_run(TestState::cancelled, "released by " + by.actor);
    parts_.accept_as_they_are();
    case_.cut_short({.forced = true});
  } else {
    workflow_.begin_validation("Release requested" + because(by), by.actor);
  }
  if (in<phase::Planning>()) return {};
  case_.validation().requested = true;
  case_.validation().needs_proof = false;
  return {};
}

Reply NodeCommands::take(const event::FinishTicket& event) {
  const std::uint64_t id = event.ticket;
  if (hosts_left_.has(id)) return hosts_left_.finish(event);
  if (!in<phase::Ticketed>()) return refuse(Refusal::Kind::conflict, "ticket {} is already done", id);
  if (!status().jobs.empty() && !event.by_tracker && incident().waits_for_technician()) {
    return refuse(
        Refusal::Kind::conflict,
        "ticket {} cannot be done yet: the machine still had {} when gpumend last looked, so it is not free to "
        "touch or to test. 'gpumend why {}' shows what it waits for",
        id, describe(status().jobs), name().str());
  }
  if (const Ticket ticket = incident().ticket.value_or(Ticket());
      !event.by_tracker && !ticket.remote && !ticket.free_to_touch && !ticket.notice.empty()) {
    return refuse(
        Refusal::Kind::conflict,
        "ticket {} cannot be done yet: the machine is not free to touch. 'gpumend why {}' shows what it waits for", id,
        name().str());
  }
  workflow_.finish_ticket(event.by);
  if (in<phase::Planning>()) return {};
  // In the mode observe, only a validation that a person has asked for goes on.
  case_.validation().requested = policy_.observes();
  // A node that was unreachable proves its repair by reporting at all.
  case_.validation().needs_proof =
      incident().fault_boot == boot() && incident().fault.signature != unreachable_signature;
  return {};
}

void NodeCommands::dismiss_muted(const event::Actor& by) {
  log_.write(HistoryKind::mute, fmt::format("Dismissed {}, which is now muted", incident().fault.signature), by.actor);
  faults_.apply_mutes();
  case_.close();
  triage_.review(false);
}

}  // namespace gpumend
