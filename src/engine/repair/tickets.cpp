#include "engine/repair/tickets.h"

#include "base/text.h"

namespace gpumend {

Ticket blank_or_reopened(std::optional<Ticket> earlier, const NodeName& filed_under, Outputs& outputs) {
  if (!earlier) return {.id = outputs.new_id(&FleetRecord::tickets), .node = filed_under, .created = outputs.now()};
  earlier->state = TicketState::open;
  earlier->ended.reset();
  if (earlier->validation) earlier->validation = TestState::failed;
  return std::move(*earlier);
}

void add_last_failure(Ticket& ticket, const Incident& incident) {
  if (!incident.last_failure.empty()) ticket.evidence.push_back("The last try failed: " + incident.last_failure);
}

std::string addressee_of(const Ticket& ticket) {
  if (ticket.remote) return "an administrator";
  return ticket.provider.empty() ? "a technician" : "the support of " + ticket.provider;
}

void put_notice(Ticket& ticket, std::string notice) {
  const std::string_view rest = trim(std::string_view(ticket.instructions).substr(ticket.notice.size()));
  ticket.instructions = fmt::format("{} {}", notice, rest);
  ticket.notice = std::move(notice);
}

void open_ticket(IncidentEditor& editor, RepairTarget& target, Outputs& outputs) {
  Incident& incident = editor.edit();
  const bool again = incident.ticket.has_value();
  Ticket ticket = blank_or_reopened(incident.ticket, target.draft_repair().node, outputs);
  target.write_ticket(ticket, again);
  add_last_failure(ticket, incident);

  const std::string tried = ticket.tried.empty() ? "" : fmt::format(", having tried {}", fmt::join(ticket.tried, ", "));
  HistoryEntry& opened = editor.log(
      HistoryKind::ticket,
      fmt::format("{} ticket {}{}: {}", again ? "Reopened" : "Opened", ticket.id, tried, ticket.instructions), self);
  editor.count_as_action(opened, Action::ticket);
  HistoryEntry& page = editor.log(HistoryKind::page,
                                  fmt::format("Ticket {} needs {}{}", ticket.id, addressee_of(ticket),
                                              again ? " again: " + incident.last_failure : ": " + ticket.summary),
                                  self);
  if (!ticket.remote) announces_ticket(page, ticket);
  outputs.save(ticket);
  incident.ticket = std::move(ticket);
  incident.drain = {};
  target.ticket_opened();
  editor.move_to(phase::Ticketed{});
}

}  // namespace gpumend
