#include "engine/repair/incident_editor.h"

#include <stdexcept>

namespace gpumend {

std::optional<Duration> time_allowed(const Incident& incident, const Policy& policy) {
  switch (incident.stage()) {
    case Stage::planning:
    case Stage::releasing:
    case Stage::retired: return stall_limit;
    case Stage::confirming: return policy.validation.timeout;
    case Stage::validating: return policy.validation.timeout + policy.validation.soak;
    case Stage::queued:
    case Stage::draining:
    case Stage::rejected: return policy.approval.deadline;
    // The approval's own deadline is acted on when there are fresh facts. This one is for when none arrive.
    case Stage::awaiting_approval: return policy.approval.deadline + stall_limit;
    case Stage::ticketed:
      if (incident.ticket && incident.ticket->free_to_touch) return std::nullopt;
      return policy.approval.deadline + stall_limit;
    case Stage::held:
    case Stage::repairing: break;
  }
  return std::nullopt;
}

Repair& IncidentEditor::repair() {
  std::optional<Repair>& open = edit().repair;
  if (!open) throw std::logic_error(fmt::format("incident {} has no repair", edit().id));
  return *open;
}

void IncidentEditor::move_to(Phase next) {
  const Move move{edit().stage(), stage_of(next)};
  if (!is_allowed(move))
    throw std::logic_error(fmt::format("incident {} may not move from {} to {}", edit().id, move.from, move.to));
  outputs_.records().moves.push_back(move);
  begin_in(std::move(next));
}

void IncidentEditor::begin_in(Phase first) {
  Incident& incident = edit();
  const Stage from = incident.stage();
  incident.phase = std::move(first);
  incident.phase_since = outputs_.now();
  const std::optional<Duration> allowed = time_allowed(incident, deadlines_from_);
  incident.remind_at = allowed ? std::optional(outputs_.now() + *allowed) : std::nullopt;
  moved(from);
}

void IncidentEditor::save_repair() { outputs_.save(repair()); }

void IncidentEditor::end_repair(RepairState state, std::string outcome, std::string_view actor) {
  if (!edit().repair) return;
  Repair& ended = repair();
  ended.state = state;
  ended.outcome = std::move(outcome);
  ended.ended = outputs_.now();
  log(HistoryKind::action,
      fmt::format("Repair {} ({}) {}{}: {}", ended.id, ended.action, state == RepairState::cancelled ? "was " : "",
                  state, ended.outcome),
      actor);
  save_repair();
  repair_ended(ended);
  edit().repair.reset();
}

void IncidentEditor::conclude_repair(bool cured, std::string outcome) {
  learn(cured);
  if (!cured) edit().last_failure = outcome;
  end_repair(cured ? RepairState::succeeded : RepairState::failed, std::move(outcome));
}

void IncidentEditor::end_ticket(TicketState state, const std::string& why) {
  std::optional<Ticket>& ticket = edit().ticket;
  if (!ticket || ticket->state != TicketState::open) return;
  Ticket& ended = *ticket;
  ended.state = state;
  ended.ended = outputs_.now();
  if (state == TicketState::done) ended.validation = TestState::running;
  if (state == TicketState::cancelled)
    ended.notice = fmt::format("This ticket is cancelled{}.", why.empty() ? "" : ", because " + why);
  ticket_ended(ended);
  // Nobody should follow them now. The history has them, from when the ticket was opened.
  if (state == TicketState::cancelled) ended.instructions = ended.notice;
  outputs_.save(ended);
  if (state != TicketState::cancelled) return;
  log(HistoryKind::ticket, fmt::format("Cancelled ticket {}", ended.id), self);
  ticket_dropped(ended);
  ticket.reset();
}

void IncidentEditor::judge_ticket(TestState validation) {
  std::optional<Ticket> ticket = std::exchange(edit().ticket, std::nullopt);
  if (!ticket || ticket->state != TicketState::done) return;
  ticket->validation = validation;
  outputs_.save_quietly(*ticket);
  ticket_dropped(*ticket);
}

}  // namespace gpumend
