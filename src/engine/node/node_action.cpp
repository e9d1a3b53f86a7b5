#include "engine/node/node_action.h"

#include "engine/fleet/hosts.h"
#include "engine/fleet/ladders.h"

namespace gpumend {
namespace {

constexpr int polls_between_power_checks = 5;  // counted in the scheduler's fastest polls

}  // namespace

phase::Repairing NodeAction::prepare() {
  NodeIncident& open = case_.edit();
  const Repair& repair = open_repair();
  phase::Repairing issued{.deadline = now_ + settings().executors.at(repair.action)};
  if (const auto kind = settings().executor_kinds.find(repair.action); kind != settings().executor_kinds.end()) {
    issued.by_agent = kind->second == ExecutorKind::agent;
    issued.switches_power = !issued.by_agent;
  }
  if (repair.action == Action::migrate) issued.spare = fleet_.free_spare(node_, now_);

  open.treated_at = record_.log;
  open.cordon.stop_expecting();
  open.doubt.clear();
  open.acted = true;
  open.may_enrol = restarts_node(repair.action);
  requests_.serve(repair.action, true);
  attempts_.add_rung(open.fault, repair, now_);
  // No new boot will clear the signals, so whatever is logged from here on counts against the repair.
  if (!restarts_node(repair.action)) issued.set_aside = signals_.set_aside(open.fault);
  faults_.track(FaultTracker::SignalsGone::wiped);
  log_.forget_all();
  return issued;
}

void NodeAction::send() {
  // An agent finds its order in the answer to its next report.
  running_.awaits_answer = !case_.repairing().by_agent;
  running_.power_problem.clear();
  if (running_.awaits_answer) request(as_effect());
}

effect::Act NodeAction::as_effect() {
  const phase::Repairing& issued = case_.repairing();
  const Repair& repair = open_repair();
  return {name(),
          repair.id,
          repair.action,
          repair.component,
          incident().cordon.reason(),
          issued.deadline,
          issued.spare,
          access_to(fleet_, host_of(node_)),
          incident().treated_at.boot};
}

ActionResult NodeAction::take_answer(const event::Acted& event) {
  if (!in<phase::Repairing>() || open_repair().id != event.repair || case_.repairing().outcome) return {};
  phase::Repairing& issued = case_.repairing();
  running_.awaits_answer = false;
  issued.outcome = event.outcome;
  issued.detail = event.detail;
  if (event.dropped) {
    ActionResult result = never_issued("it was not sent: " + event.detail);
    // It is known not to have run, and its executor is not at fault. So the next repair is ruled on like any other.
    case_.edit().doubt.clear();
    return result;
  }
  // "ssh node reboot" fails when it works.
  if (event.outcome == ActionOutcome::failed && restarts_node(open_repair().action)) {
    log_.write(HistoryKind::action,
               fmt::format("The {} reported a failure ({}). Watching for a new boot until {} all the same",
                           open_repair().action, event.detail, format_time(issued.deadline)));
  }
  return {};
}

ActionResult NodeAction::watch() {
  const phase::Repairing issued = case_.repairing();
  const Action action = open_repair().action;
  const bool restarted = boot() != incident().treated_at.boot;
  // After its own restart, the controller first gives the agent time to report.
  const Time deadline =
      node_.live.agent.heard ? issued.deadline : std::max(issued.deadline, fleet_.started + fleet_.start_grace());

  if (issued.outcome == ActionOutcome::not_issued) return never_issued("it could not be started: " + issued.detail);
  // A broken part can crash the node where it is. gpumend finishes a move itself only where it switches the machine.
  if (restarted && action == Action::migrate && issued.outcome == ActionOutcome::failed && !issued.switches_power) {
    return failed(
        fmt::format("it reported a failure ({}), so the node's new boot may be on its old host. Check where it runs",
                    issued.detail));
  }
  if (restarted && issued.old_system)
    return failed("the node has come back with the system that it had, so its boot from the network installed nothing");
  if (restarted && (!running_.awaits_answer || now_ >= deadline)) {
    hosts_left_.end_migration(true);
    return ran(fmt::format("A new boot id confirms the {}", action));
  }
  if (!restarts_node(action) && issued.outcome == ActionOutcome::done)
    return ran(fmt::format("The {} is done", action));
  if (!restarts_node(action) && issued.outcome == ActionOutcome::failed) return failed(issued.detail);
  if (now_ >= deadline) return overdue();
  wake_by(deadline);
  watch_power();
  return {};
}

ActionResult NodeAction::overdue() {
  const phase::Repairing issued = case_.repairing();
  const bool stayed_up = fleet_.hears_agent(node_, now_);
  if (!issued.outcome && !running_.awaits_answer && stayed_up) {
    return never_issued(issued.by_agent
                            ? "the agent reports, and has not said that it took the order"
                            : "the controller restarted before it answered, and the node has not restarted");
  }
  if (record_.membership.powered_down()) return never_issued("the scheduler has powered the node down");
  if (record_.membership.gone() && !loses_data(open_repair().action))
    return never_issued("the scheduler has deleted the node");
  if (!running_.power_problem.empty()) log_.page("The machine may have been left off: " + running_.power_problem);
  return failed(fmt::format("{} within {}{}", restarts_node(open_repair().action) ? "no new boot" : "no answer",
                            format_duration(issued.deadline - open_repair().issued.value_or(now_)),
                            issued.detail.empty() ? "" : "; " + issued.detail));
}

ActionResult NodeAction::ran(std::string why) {
  running_.awaits_answer = false;
  return {ActionResult::Kind::ran, std::move(why)};
}

ActionResult NodeAction::failed(std::string why) {
  restore_signals();
  running_.awaits_answer = false;
  undo_preparations();
  hosts_left_.end_migration(false);
  requests_.raise();
  return {ActionResult::Kind::failed, std::move(why)};
}

// The rung was not tried, so the ladder does not climb. Trying it again is a person's decision.
ActionResult NodeAction::never_issued(std::string why) {
  restore_signals();
  // An executor that says that it did not start has cleared up after itself.
  if (!case_.repairing().outcome) undo_preparations();
  attempts_.forget_last();
  requests_.unserve_all();
  requests_.raise();
  case_.edit().doubt = fmt::format("repair {} is not known to have run ({})", open_repair().id, why);
  const bool chosen_by_a_person = open_repair().action != rung_for(fleet_, node_, now_);
  return {ActionResult::Kind::not_issued, std::move(why), chosen_by_a_person};
}

// Takes back what `prepare` set aside, since the fault is still there.
void NodeAction::restore_signals() {
  for (const Signal& signal : std::exchange(case_.repairing().set_aside, {})) {
    if (boot() == incident().treated_at.boot) signals_.put_back(signal);
  }
  faults_.track(FaultTracker::SignalsGone::wiped);
}

// An executor that turns the machine off and on may have been cut short between the two. The power can take a while to
// fall, so one check is not enough.
void NodeAction::watch_power() {
  const phase::Repairing& issued = case_.repairing();
  if (!issued.switches_power || running_.awaits_answer || issued.outcome == ActionOutcome::done) return;
  if (now_ >= running_.next_power_check) {
    running_.next_power_check = now_ + stall_limit;  // or sooner, once this one has answered
    request(effect::PowerOn{as_effect()});
  }
  wake_by(running_.next_power_check);
}

void NodeAction::take_power_check(const event::PowerChecked& event) {
  running_.next_power_check = now_ + polls_between_power_checks * settings().fastest_poll;
  running_.power_problem = event.was_off ? "" : event.was_off.error().message;
  if (event.was_off.value_or(false))
    log_.write(HistoryKind::action,
               fmt::format("Repair {} had left the machine off, so it was turned on", event.repair));
}

void NodeAction::undo_preparations() {
  if (case_.repairing().switches_power && loses_data(open_repair().action)) request(effect::Undo{as_effect()});
}

void NodeAction::take_answer_to_undo(const event::Undone& event) {
  if (event.result) return;
  const std::string warning = fmt::format(
      "What repair {} made ready could not be taken back, so the next start may wipe the node or run it twice: {}",
      event.repair, event.result.error().message);
  log_.page(warning);
  if (!has_incident()) return;
  case_.edit().doubt = warning;
  case_.edit().last_failure = warning;
  if (std::optional<Ticket>& ticket = case_.edit().ticket; ticket && ticket->state == TicketState::open) {
    ticket->instructions.insert(std::min(ticket->notice.size(), ticket->instructions.size()),
                                fmt::format(" {}.", warning));
    out_.save(*ticket);
  }
}

}  // namespace gpumend
