#include "engine/repair/workflow.h"

#include "base/text.h"
#include "engine/repair/tickets.h"

namespace gpumend {

std::optional<Blocker> Workflow::blocked(Intent intent) const { return blocker(intent, target_.view(), safeguards_); }

void Workflow::advance() {
  std::visit([this](const auto& current) { advance_in(current); }, incident().phase);
}

// ---- Planning, Held and AwaitingApproval

void Workflow::plan() {
  if (!incident().before_acting()) return;
  if (incident().repair) {
    if (std::string why = target_.reason_to_drop(editor_.repair().action); !why.empty()) {
      editor_.end_repair(RepairState::cancelled, std::move(why));
      editor_.move_to(phase::Planning{});
    }
  }
  const std::optional<Blocker> held = blocked(Intent::plan);
  if (held && held->until) target_.refresh_by(*held->until);
  // A repair that a person has approved outlasts a hold. It waits in Draining, and is reviewed when the hold has ended.
  const bool approved = incident().repair && !editor_.repair().approved_by.empty();
  if (held && !approved) {
    hold(*held);
  } else if (incident().in<phase::Planning, phase::Held>()) {
    choose_repair();
  } else if (!held && approval_.review()) {
    begin_drain();
  }
}

// Nothing is proposed under a hold, so that what follows it is planned from the facts of that time.
void Workflow::hold(const Blocker& blocker) {
  if (incident().in<phase::Held>()) return;
  editor_.end_repair(RepairState::cancelled, fmt::format("the {} is held", target_.noun()));
  editor_.log(HistoryKind::recommendation,
              fmt::format("No repair for now. The {} waits for {}", target_.noun(), describe(blocker)), self);
  editor_.move_to(phase::Held{});
}

void Workflow::choose_repair() {
  const bool has_repair = incident().repair.has_value();
  if (const std::string why = has_repair ? "" : target_.reason_to_validate(); !why.empty())
    return begin_validation(why);
  const Action action = has_repair ? editor_.repair().action : target_.next_rung();
  if (action == Action::ticket) return open_ticket();
  if (!has_repair) approval_.propose(action);
  if (!target_.knows_the_stakes()) return editor_.move_to(phase::Planning{});
  if (approval_.seek()) begin_drain();
}

void Workflow::decide_afresh() {
  if (!incident().repair || editor_.repair().state == RepairState::running) return;
  editor_.end_repair(RepairState::cancelled, "the store was restored, so it is decided afresh");
  incident().drain = {};
  if (incident().before_acting()) editor_.move_to(phase::Planning{});
}

Reply Workflow::approve(const event::Actor& by) {
  return approval_.approve(by).map([&](bool was_asked) {
    if (was_asked) return begin_drain();
    editor_.save_repair();
  });
}

Reply Workflow::reject(const event::Actor& by) {
  const Repair& repair = editor_.repair();
  if (repair.state == RepairState::running)
    return refuse(Refusal::Kind::conflict, "repair {} has been issued, and cannot be taken back", repair.id);
  editor_.log(HistoryKind::approval, fmt::format("Rejected repair {} ({}){}", repair.id, repair.action, because(by)),
              by.actor);
  editor_.end_repair(RepairState::cancelled, "rejected by " + by.actor, by.actor);
  if (incident().in<phase::Ticketed>()) {
    incident().drain = {.rejected = true};
  } else if (incident().out_of_service()) {
    editor_.move_to(phase::Rejected{});
  }
  return {};
}

// ---- Draining

// The repair has just got its authority.
void Workflow::begin_drain() {
  Repair& repair = editor_.repair();
  if (repair.action == Action::validate) {  // it disturbs no job, so there is nothing to drain
    repair.state = RepairState::running;
    editor_.save_repair();
    return begin_validation(target_.prepare_test());
  }
  repair.state = RepairState::waiting;
  repair.deadline.reset();
  editor_.save_repair();
  if (repair.approved_by.empty()) {
    std::vector<std::string> reasons;
    std::ranges::transform(repair.gates, std::back_inserter(reasons), &Gate::reason);
    editor_.log(HistoryKind::approval,
                fmt::format("Repair {} ({}) may run unattended: {}", repair.id, repair.action, join(reasons, "; ")),
                "policy");
  }
  Drain& state = incident().drain;
  if (state.repair != repair.id) state = {.repair = repair.id, .since = out_.now()};
  state.first_eviction.reset();  // it gave up its place among the concurrent repairs, and must take one again
  editor_.move_to(incident().in<phase::Ticketed>() ? Phase(phase::Ticketed{}) : phase::Draining{});
}

bool Workflow::drain() {
  if (blocked(Intent::plan)) {
    incident().drain.postponed = !incident().drain.owners_told;
    return false;
  }
  if (!target_.isolate()) return false;
  if (const auto wait = blocked(Intent::act)) {
    if (wait->until) target_.refresh_by(*wait->until);
    return false;
  }
  return target_.clear();
}

void Workflow::advance_in(const phase::Draining&) {
  if (drain()) issue();
}

// ---- Repairing

// The step is stored before its effects start, so the action is on record before it goes out.
void Workflow::issue() {
  Repair& repair = editor_.repair();
  repair.state = RepairState::running;
  repair.issued = out_.now();
  approval_.record_final_ruling();
  editor_.save_repair();
  phase::Repairing repairing = target_.prepare_action();
  HistoryEntry& entry = editor_.log(HistoryKind::action,
                                    fmt::format("Issuing {} for repair {}, on the authority of {}",
                                                target_.describe_action(), repair.id, repair.authority()),
                                    self);
  editor_.count_as_action(entry, repair.action);
  editor_.move_to(std::move(repairing));
  target_.send_action();
}

void Workflow::advance_in(const phase::Repairing&) { end_action(target_.watch_action()); }

void Workflow::end_action(ActionResult result) {
  switch (result.kind) {
    case ActionResult::Kind::pending: return;
    case ActionResult::Kind::ran: return begin_validation(result.why);
    case ActionResult::Kind::contained: editor_.conclude_repair(true, std::move(result.why)); break;
    case ActionResult::Kind::failed: editor_.conclude_repair(false, std::move(result.why)); break;
    case ActionResult::Kind::not_issued: {
      const Action action = editor_.repair().action;
      editor_.end_repair(RepairState::cancelled, std::move(result.why));
      if (result.propose_again) approval_.propose(action);
      break;
    }
  }
  editor_.move_to(phase::Planning{});
}

// ---- Validating and Releasing

void Workflow::begin_validation(const std::string& why, std::string_view actor) {
  phase::Validating next;
  std::optional<Time> reminder;
  if (const auto* repairing = std::get_if<phase::Repairing>(&incident().phase))
    next.action_done = repairing->outcome == ActionOutcome::done;
  if (const auto* earlier = std::get_if<phase::Validating>(&incident().phase)) {
    next.action_done = earlier->action_done;
    reminder = incident().remind_at;  // a node that keeps restarting must not put off the page for ever
  }
  editor_.move_to(std::move(next));
  if (reminder) incident().remind_at = reminder;
  end_validation(target_.start_validation(why, actor));
}

bool Workflow::reconnect() {
  if (!target_.is_disconnected()) return true;
  if (!blocked(Intent::reconnect)) target_.reconnect();
  return false;
}

void Workflow::advance_in(const phase::Validating&) {
  if (reconnect()) end_validation(target_.validate());
}

void Workflow::end_validation(ValidationResult result) {
  switch (result.kind) {
    case ValidationResult::Kind::pending: return;
    case ValidationResult::Kind::passed: return pass_validation(std::move(result.why));
    case ValidationResult::Kind::interrupted: break;
    case ValidationResult::Kind::failed:
      editor_.log(HistoryKind::validation, "Validation failed: " + result.why, self);
      target_.validation_failed(result.why);
      editor_.conclude_repair(false, std::move(result.why));
      break;
  }
  editor_.move_to(phase::Planning{});
}

void Workflow::pass_validation(std::string outcome) {
  editor_.conclude_repair(true, std::move(outcome));
  target_.validation_passed();
  editor_.judge_ticket(TestState::passed);
  if (target_.take_up_next_fault()) return editor_.move_to(phase::Planning{});
  editor_.move_to(phase::Releasing{std::get<phase::Validating>(incident().phase)});
}

void Workflow::advance_in(const phase::Releasing&) {
  if (reconnect() && !blocked(Intent::release)) target_.release();
}

// ---- Ticketed

void Workflow::open_ticket() { gpumend::open_ticket(editor_, target_, out_); }

void Workflow::advance_in(const phase::Ticketed&) {
  if (!incident().waits_for_technician()) return;
  const bool held = blocked(Intent::plan).has_value();
  if (const auto clearance = target_.tend_ticket(held)) evict_for_ticket(*clearance, held);
}

// A ticket needs no approval, but evicting work for it is a repair like any other.
void Workflow::evict_for_ticket(const Clearance& clearance, bool held) {
  const bool draining = incident().is_draining();
  if (clearance.free_to_touch && draining)
    return editor_.end_repair(RepairState::succeeded, "the machine is free to touch");
  if (!clearance.can_evict) {
    if (!draining) editor_.end_repair(RepairState::cancelled, "there is nothing to evict");
    return;
  }
  const bool approved = incident().repair && !editor_.repair().approved_by.empty();
  if (held && !approved)
    return editor_.end_repair(RepairState::cancelled, fmt::format("the {} is held", target_.noun()));
  if (incident().drain.rejected) return;

  if (!incident().repair) approval_.propose(Action::ticket);
  const bool ruled_on = incident().drain.repair == editor_.repair().id || incident().awaits_answer();
  if (ruled_on ? !held && approval_.review() : approval_.seek()) begin_drain();
  if (incident().is_draining()) {
    std::ignore = drain();  // the technician is the action
  } else if (const auto deadline = editor_.repair().deadline) {
    target_.refresh_by(*deadline);
  }
}

void Workflow::finish_ticket(const event::Actor& by) {
  editor_.end_repair(RepairState::cancelled, "the ticket is done", by.actor);
  editor_.log(HistoryKind::ticket,
              fmt::format("Ticket {} is done{}", incident().ticket.value_or(Ticket()).id, because(by)), by.actor);
  editor_.end_ticket(TicketState::done);
  target_.ticket_done();
  begin_validation("The technician's work is done");
}

}  // namespace gpumend
