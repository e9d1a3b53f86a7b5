// What operators can tell the controller about one node.

#include "engine/hosts.h"
#include "engine/lifecycle.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

constexpr Duration enrolment_window = 24h;

Reply refuse_retired(const NodeName& node) {
  return refuse(Kind::conflict, "{0} is retired; 'gpumend burn-in {0}' brings it back as a new node", node.str());
}

}  // namespace

std::string because(const event::By& by) { return by.reason.empty() ? "" : ": " + by.reason; }

Reply Lifecycle::approve(const event::Approve& event) {
  Repair& open = repair();
  if (event.expected && *event.expected != open.action) {
    return refuse(Kind::conflict, "repair {} is now a {}, not a {}", open.id, open.action, *event.expected);
  }
  if (event.instead && *event.instead != open.action) return choose(*event.instead, false, event.by);
  if (open.state != RepairState::awaiting_approval) {
    return refuse(Kind::conflict, "repair {} is already {}, so it needs no approval", open.id, open.state);
  }
  if (disruptive(open.action) && !fleet_.executors_for(whole_, now_).contains(open.action)) {
    return refuse(Kind::conflict, "{} can no longer be carried out", open.action);
  }
  open.approved_by = event.by.actor;
  open.state = RepairState::waiting;
  open.deadline.reset();
  log(HistoryKind::approval, fmt::format("Approved repair {} ({}){}", open.id, open.action, because(event.by)),
      event.by.actor);
  if (in(Stage::awaiting_approval)) {
    begin_drain();
    return {};
  }
  save_repair();
  if (in(Stage::inquiry)) {
    enter(Stage::queued);
    take_out();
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
  incident().doubt = fmt::format("{} rejected repair {}", by.actor, id);
  if (out_of_service(node_)) {
    enter(Stage::parked);
  } else if (!worst_fault() && node_.faults.empty()) {  // a live fault still waits for its cordon
    close();
  }
  return {};
}

Reply Lifecycle::choose(Action action, bool overrides, const event::By& by) {
  if (in(Stage::retired)) return refuse_retired(node_.name);
  if (!takes_node_out(action))
    return refuse(Kind::invalid, "{} is not a repair; to do nothing, release the node", action);
  if (on_a_port(action)) return refuse(Kind::invalid, "{} is for a link between two switches, not for a node", action);
  if (disruptive(action) && !fleet_.settings.executors.contains(action)) {
    return refuse(Kind::invalid, "{} is not configured under 'actions'", action);
  }
  if (const std::string_view lack = lack_of(fleet_, whole_, action, now_); !lack.empty())
    return refuse(Kind::conflict, "a {} cannot reach {}: {}", action, node_.name.str(), lack);
  if (action == Action::restart_service && fleet_.settings.means.contains(action) &&
      (!node_.incident || service_of(incident().fault.component).empty()))
    return refuse(Kind::conflict, "{} has no fault that names a service to restart", node_.name.str());
  if (action == Action::migrate && !fleet_.free_spare(whole_, now_))
    return refuse(Kind::conflict, "there is no spare for it");
  if (overrides && by.reason.empty()) return refuse(Kind::invalid, "an override needs a reason");
  if (in(Stage::repairing)) return refuse(Kind::conflict, "repair {} is running; wait for it to end", repair().id);
  if (in(Stage::ticketed) && action == Action::ticket) return refuse(Kind::conflict, "the node has an open ticket");

  if (!node_.incident) {
    open(fault_named(manual_signature, fmt::format("{} asked for a {}{}", by.actor, action, because(by))),
         Stage::queued);
    incident().fault_boot.clear();
  }
  end_repair(RepairState::cancelled, fmt::format("{} chose {} instead", by.actor, action), by.actor);
  end_ticket(TicketState::cancelled);
  incident().forced = false;
  propose(action);
  repair().approved_by = by.actor;
  repair().overrides = overrides;
  repair().state = RepairState::waiting;
  save_repair();
  log(HistoryKind::approval,
      fmt::format("Chose repair {} ({}){}{}", repair().id, action,
                  overrides ? ", overriding budgets, breakers and delays" : "", because(by)),
      by.actor);
  if (out_of_service(node_)) {
    enter(Stage::planning);
  } else {
    enter(Stage::queued);
    take_out();
  }
  return {};
}

Reply Lifecycle::release(bool force, const event::By& by) {
  if (in(Stage::retired)) return refuse_retired(node_.name);
  if (!node_.incident) return refuse(Kind::conflict, "{} is in service, with nothing to release", node_.name.str());
  if (in(Stage::repairing)) {
    return refuse(Kind::conflict,
                  "repair {} has been issued, and would hit any job that started now; wait for it to end", repair().id);
  }
  // A repair that has run is still judged by the validation that follows.
  if (force || !in(Stage::validating)) end_repair(RepairState::cancelled, "released by " + by.actor, by.actor);
  end_ticket(TicketState::cancelled);
  end_requests(RequestState::dismissed, "released by " + by.actor);
  dismiss_faults(force ? std::nullopt : std::optional(incident().fault.signature), by.actor);
  if (force || !out_of_service(node_)) forget_faults_that_do_not_stand();
  if (!out_of_service(node_)) {
    log(HistoryKind::release, "Dismissed the fault of a node that was still in service" + because(by), by.actor);
    close();
    return {};
  }
  if (force) {
    log(HistoryKind::release, "Released without validation, as an override" + because(by), by.actor);
    incident().forced = true;
    end_test_run(TestState::cancelled, "released by " + by.actor);
    accept_parts_as_they_are();
    enter(Stage::releasing);
  } else {
    begin_validation("Release requested" + because(by), by.actor);
  }
  incident().validation.requested = true;
  incident().validation.needs_proof = false;
  return {};
}

Reply Lifecycle::finish_ticket(std::uint64_t id, const event::By& by) {
  if (const auto held = std::ranges::find(node_.quarantines, id, &Ticket::id); held != node_.quarantines.end()) {
    held->state = TicketState::done;
    held->ended = now_;
    log_about(held->component, HistoryKind::ticket,
              fmt::format("Ticket {} is done, which ends the host's quarantine{}", id, because(by)), by.actor);
    step_.tickets.push_back(*held);
    node_.quarantines.erase(held);
    return {};
  }
  if (!in(Stage::ticketed)) return refuse(Kind::conflict, "ticket {} is already done", id);
  log(HistoryKind::ticket, fmt::format("Ticket {} is done{}", id, because(by)), by.actor);
  end_ticket(TicketState::done);
  serve_requests(Action::ticket, true);
  node_.signals.clear();
  node_.noted.clear();
  treat_faults_by_technician();
  incident().issued = {};
  begin_validation("The technician's work is done");
  // That an unreachable node reports at all is its proof.
  incident().validation.needs_proof =
      incident().fault_boot == node_.log.boot && incident().fault.signature != unreachable_signature;
  return {};
}

// For a node that is still in service, and whose fault has just been muted.
void Lifecycle::dismiss_muted(const event::By& by) {
  log(HistoryKind::mute, fmt::format("Dismissed {}, which is now muted", incident().fault.signature), by.actor);
  apply_mutes();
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
