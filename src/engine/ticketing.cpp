// The end of every ladder.

#include "engine/lifecycle.h"

namespace gpumend {
namespace {

constexpr std::size_t lines_quoted = 10;

std::string instructions(const Ticket& ticket, const Signature* signature) {
  const bool advised = signature != nullptr && !signature->on_site.empty();
  const std::string& serial = ticket.component.serial;
  return fmt::format(
      "On {}, examine {}{}. {} Then start the node and run 'gpumend done {}'.", ticket.node.str(),
      describe(ticket.component), serial.empty() ? "" : ", serial " + serial,
      advised ? signature->on_site : "Run the vendor's field diagnostic, and replace the part if it fails.", ticket.id);
}

}  // namespace

void Lifecycle::open_ticket() {
  Incident& open = incident();
  const Diagnosis& fault = open.fault;
  const bool again = open.ticket.has_value();
  Ticket ticket =
      open.ticket ? *open.ticket : Ticket{.id = ++fleet_.record.tickets, .node = node_.name, .created = now_};
  ticket.state = TicketState::open;
  ticket.ended.reset();
  ticket.signature = fault.signature;
  ticket.component = fault.component;
  ticket.summary = fault.summary;
  ticket.tried = tried_against(fault, node_.attempts);
  std::erase(ticket.tried, Action::ticket);
  ticket.instructions = instructions(ticket, fleet_.catalog->find(fault.signature));
  ticket.evidence.clear();
  for (const Signal& signal : fault.evidence) {
    if (ticket.evidence.size() < lines_quoted) ticket.evidence.push_back(signal.text);
  }
  if (!again) node_.attempts.push_back({fault.signature, fault.component, Action::ticket, now_});
  node_.may_enrol_until = now_;  // and for as long as the node is out

  log(HistoryKind::ticket,
      fmt::format("{} ticket {}{}: {}", again ? "Reopened" : "Opened", ticket.id,
                  ticket.tried.empty() ? "" : fmt::format(", having tried {}", fmt::join(ticket.tried, ", ")),
                  ticket.instructions));
  page(fmt::format("Ticket {} needs a technician: {}", ticket.id, ticket.summary));
  step_.tickets.push_back(ticket);
  open.ticket = std::move(ticket);
  open.acted = true;
  enter(Stage::ticketed);
}

// A ticket that is done stays with the incident until validation has judged the work.
void Lifecycle::end_ticket(TicketState state) {
  std::optional<Ticket>& ticket = incident().ticket;
  if (!ticket || ticket->state != TicketState::open) return;
  ticket->state = state;
  ticket->ended = now_;
  step_.tickets.push_back(*ticket);
  if (state != TicketState::cancelled) return;
  log(HistoryKind::ticket, fmt::format("Cancelled ticket {}", ticket->id));
  std::erase_if(node_.attempts, [](const Attempt& each) { return each.action == Action::ticket; });
  ticket.reset();
}

}  // namespace gpumend
