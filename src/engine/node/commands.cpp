// What operators can tell the controller about one node.

#include "engine/fleet/hosts.h"
#include "engine/node/identity.h"
#include "engine/node/node_step.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

constexpr Duration enrolment_window = 24h;

Reply refuse_retired(const NodeName& node) {
  return refuse(Kind::conflict, "{0} is retired; 'gpumend burn-in {0}' brings it back as a new node", node.str());
}

// Says what a wipe would lose, unless the person has confirmed it.
Reply check_wipe(const Fleet& fleet, const Node& node, Action action, const event::Acknowledged& acknowledged) {
  std::string name = node.record.name.str();
  if (const std::vector<NodeName> guests = neighbours_hit(fleet, node, action); !guests.empty())
    name += fmt::format(" and of its virtual machines ({})", names_in(guests));
  const std::string phrase = wipe_phrase(node.record.name);
  if (!loses_data(action) || acknowledged.phrase == phrase) return {};
  std::vector<Job> jobs = node.live.status.jobs;
  std::erase_if(jobs, [](const Job& job) { return !job.checkpoint_local; });
  return tl::unexpected(
      Refusal{Kind::conflict,
              fmt::format("a {} loses everything on the local disks of {}, {}. This cannot be undone, so it needs the "
                          "confirmation '{}'",
                          action, name,
                          jobs.empty() ? "including any checkpoint that a job keeps there"
                                       : "including the checkpoint of " + describe(jobs),
                          phrase),
              phrase});
}

// A technician may be at work for as long as a ticket is open.
Reply check_tickets(const Fleet& fleet, const Node& node, Action action, const event::Acknowledged& acknowledged) {
  if (const Ticket* other = ticket_in_the_way(fleet, node, action)) {
    return refuse(
        Kind::conflict,
        "its host has the open ticket {}, for {}, so a technician may have their hands in it. That ticket must "
        "end first",
        other->id, other->node.str());
  }
  const auto& incident = node.record.incident;
  if (!disruptive(action) || !incident || !waits_for_technician(*incident) || !incident->ticket) return {};
  if (acknowledged.ticket == incident->ticket->id) return {};
  return refuse(Kind::conflict,
                "{0} has the open ticket {1}, so a technician may have their hands in it. Make sure that nobody does, "
                "and then order the {2} again with --cancel-ticket {1}",
                node.record.name.str(), incident->ticket->id, action);
}

}  // namespace

Reply check_unanswered(const Repair& repair, std::optional<Action> expected) {
  if (!expected) return {};
  if (*expected != repair.action)
    return refuse(Kind::conflict, "repair {} is now a {}, not a {}", repair.id, repair.action, *expected);
  if (repair.state == RepairState::awaiting_approval) return {};
  return refuse(Kind::conflict, "repair {} is already {}, on the authority of {}", repair.id, repair.state,
                repair.authority());
}

std::string because(const event::Actor& by) { return by.reason.empty() ? "" : ": " + by.reason; }

Reply Lifecycle::approve(const event::Approve& event) {
  Repair& open = repair();
  if (Reply same = check_unanswered(open, event.expected); !same) return same;
  if (event.instead && *event.instead != open.action)
    return choose({node_.name, *event.instead, event.by, false, event.acknowledged});
  if (open.state != RepairState::awaiting_approval) {
    return refuse(Kind::conflict, "repair {} is already {}, so it needs no approval", open.id, open.state);
  }
  if (disruptive(open.action) && !fleet_.executors_for(whole_, now_).contains(open.action)) {
    return refuse(Kind::conflict, "{} can no longer be carried out", open.action);
  }
  const bool was_asked = awaits_answer(incident());
  open.approved_by = event.by.actor;
  open.state = RepairState::waiting;
  open.deadline.reset();
  log(HistoryKind::approval, fmt::format("Approved repair {} ({}){}", open.id, open.action, because(event.by)),
      event.by.actor);
  if (was_asked) {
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

Reply Lifecycle::reject(const event::Reject& event) {
  const event::Actor& by = event.by;
  if (Reply same = check_unanswered(repair(), event.expected); !same) return same;
  if (repair().state == RepairState::running) {
    return refuse(Kind::conflict, "repair {} has been issued, and cannot be taken back", repair().id);
  }
  const std::uint64_t id = repair().id;
  log(HistoryKind::approval, fmt::format("Rejected repair {} ({}){}", id, repair().action, because(by)), by.actor);
  end_repair(RepairState::cancelled, "rejected by " + by.actor, by.actor);
  if (in(Stage::ticketed)) {  // the ticket stands, and waits for the jobs to end
    incident().drain = {.rejected = true};
    return {};
  }
  incident().doubt = fmt::format("{} rejected repair {}", by.actor, id);
  if (out_of_service(node_)) {
    enter(Stage::parked);
  } else if (!worst_fault() && node_.faults.empty()) {  // a live fault still waits for its cordon
    close();
  }
  return {};
}

Reply Lifecycle::choose(const event::ChooseRepair& event) {
  const Action action = event.action;
  const bool overrides = event.overrides;
  const event::Actor& by = event.by;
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
  // Ordering the ticket again gives the authority to evict for it.
  const bool keeps_ticket = node_.incident && waits_for_technician(incident()) && action == Action::ticket;
  if (keeps_ticket && !may_evict_for_ticket(whole_)) {
    const auto is_in_service = [](const NeighbourStatus& each) { return !each.cordoned; };
    if (std::ranges::none_of(live_.status.neighbours, is_in_service))
      return refuse(Kind::conflict, "the node has an open ticket");
    cordon_neighbours_anew();
    log(HistoryKind::ticket, "Asked for the host's other nodes to be cordoned again" + because(by), by.actor);
    return {};
  }
  if (Reply safe = check_tickets(fleet_, whole_, action, event.acknowledged); !safe) return safe;
  if (Reply safe = check_wipe(fleet_, whole_, action, event.acknowledged); !safe) return safe;

  // A node that only makes way for work on its host has no fault by which to judge how long its jobs may run on.
  if (!node_.incident || incident().fault.signature == shared_host_signature) {
    const Diagnosis order =
        fault_named(manual_signature, fmt::format("{} asked for a {}{}", by.actor, action, because(by)));
    if (!node_.incident) open(order, Stage::queued);
    adopt(order);
    incident().fault_boot.clear();
  }
  end_repair(RepairState::cancelled, fmt::format("{} chose {} instead", by.actor, action), by.actor);
  if (keeps_ticket) {
    cordon_neighbours_anew();
  } else {
    end_ticket(TicketState::cancelled);
  }
  incident().drain.rejected = false;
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
    enter(keeps_ticket ? Stage::ticketed : Stage::planning);
  } else {
    enter(Stage::queued);
    take_out();
  }
  return {};
}

Reply Lifecycle::release(bool force, const event::Actor& by) {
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
  if (in(Stage::planning)) return {};
  incident().validation.requested = true;
  incident().validation.needs_proof = false;
  return {};
}

Reply Lifecycle::finish_ticket(const event::FinishTicket& event) {
  const std::uint64_t id = event.ticket;
  const event::Actor& by = event.by;
  if (const auto held = std::ranges::find(node_.quarantines, id, &Ticket::id); held != node_.quarantines.end()) {
    if (const HostUse use = use_of_host(fleet_, held->host.value_or(node_.name));
        !event.by_tracker && !use.at_work.empty()) {
      return refuse(Kind::conflict,
                    "ticket {} cannot be done yet: the machine is not free to touch, since it still runs {}", id,
                    names_in(use.at_work));
    }
    held->state = TicketState::done;
    held->ended = now_;
    log_about(held->component, HistoryKind::ticket,
              fmt::format("Ticket {} is done, which ends the host's quarantine{}", id, because(by)), by.actor);
    step_.tickets.push_back(*held);
    node_.quarantines.erase(held);
    return {};
  }
  if (!in(Stage::ticketed)) return refuse(Kind::conflict, "ticket {} is already done", id);
  if (!live_.status.jobs.empty() && !event.by_tracker && waits_for_technician(incident())) {
    return refuse(
        Kind::conflict,
        "ticket {} cannot be done yet: the machine still had {} when gpumend last looked, so it is not free to "
        "touch or to test. 'gpumend why {}' shows what it waits for",
        id, describe(live_.status.jobs), node_.name.str());
  }
  if (const Ticket ticket = incident().ticket.value_or(Ticket());
      !event.by_tracker && !ticket.remote && !ticket.free_to_touch && !ticket.notice.empty()) {
    return refuse(
        Kind::conflict,
        "ticket {} cannot be done yet: the machine is not free to touch. 'gpumend why {}' shows what it waits for", id,
        node_.name.str());
  }
  end_repair(RepairState::cancelled, "the ticket is done", by.actor);
  log(HistoryKind::ticket, fmt::format("Ticket {} is done{}", id, because(by)), by.actor);
  end_ticket(TicketState::done);
  serve_requests(Action::ticket, true);
  node_.noted.clear();
  treat_faults_by_technician();
  incident().issued = {};
  begin_validation("The technician's work is done");
  if (in(Stage::planning)) return {};
  incident().validation.requested = policy_.mode == Mode::observe;  // where nothing else is validated
  // That an unreachable node reports at all is its proof.
  incident().validation.needs_proof =
      incident().fault_boot == node_.log.boot && incident().fault.signature != unreachable_signature;
  return {};
}

// For a node that is still in service, and whose fault has just been muted.
void Lifecycle::dismiss_muted(const event::Actor& by) {
  log(HistoryKind::mute, fmt::format("Dismissed {}, which is now muted", incident().fault.signature), by.actor);
  apply_mutes();
  close();
  review(false);
}

void Lifecycle::allow_enrolment(const event::Actor& by) {
  vouch_for(node_.identity);
  node_.may_enrol_until = now_ + enrolment_window;
  log(HistoryKind::enrolment,
      fmt::format("The node may enrol once more within {}{}", format_duration(enrolment_window), because(by)),
      by.actor);
}

}  // namespace gpumend
