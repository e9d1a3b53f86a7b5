#include <algorithm>

#include "base/text.h"
#include "engine/link/care.h"

namespace gpumend {
namespace {

constexpr std::size_t cables_listed = 32;

}  // namespace

void FabricCare::open_ticket(FabricFault& fault) {
  const bool again = fault.ticket.has_value();
  Ticket ticket = again ? *fault.ticket : Ticket{.id = ++fleet_.record.tickets, .node = fault.device, .created = now_};
  ticket.state = TicketState::open;
  ticket.ended.reset();
  if (ticket.validation) ticket.validation = TestState::failed;
  ticket.location = fleet_.placement_of(fault.device).location;
  ticket.signature = fault.signature;
  ticket.component = {.kind = ComponentKind::network, .name = subject_of(fault)};
  ticket.summary = fault.summary;
  ticket.tried = fault.tried;
  ticket.runbook = fleet_.runbook_for(fault.signature);
  ticket.evidence = fault.evidence;

  std::string where;
  std::string warning;
  if (fault.link) {
    where = "the cable " + cable_between(fleet_, *fault.link);
    std::ranges::copy(optics_of(fabric_, *fault.link), std::back_inserter(ticket.evidence));
    if (fault.disabled) {
      warning =
          fmt::format(" gpumend has disabled {}, so it is dark, and enables it when you are done.", fault.port.str());
    } else if (const auto link = fabric_.links.find(subject_of(fault));
               link != fabric_.links.end() && link->second.state < LinkState::down) {
      warning = fmt::format(" It carries traffic{}, so agree on a time before you unplug it.",
                            fault.left_up.empty() ? "" : " (" + fault.left_up + ")");
    }
  } else {
    std::vector<std::string> places;
    for (const std::string& name : fault.switches.empty() ? std::vector{fault.device.str()} : fault.switches)
      places.push_back(located(fleet_, name));
    where = (places.size() == 1 ? "the switch " : "the switches ") + some_of(places);
    std::vector<std::string> cables;
    for (const std::string& id : fault.swept ? std::span(fault.links) : std::span<std::string>()) {
      if (const auto link = fabric_.links.find(id); link != fabric_.links.end()) cables.push_back(link->second.str());
    }
    if (!cables.empty())
      ticket.evidence.push_back("Sweeps cannot tell these cables apart: " + some_of(cables, cables_listed));
  }
  ticket.instructions = fmt::format("Go to {}. {}{} Then run 'gpumend done {}'.", where,
                                    fleet_.catalog->find(fault.signature)->on_site, warning, ticket.id);
  log(fault, HistoryKind::ticket,
      fmt::format("{} ticket {}: {}", again ? "Reopened" : "Opened", ticket.id, ticket.instructions));
  log(fault, HistoryKind::page,
      fmt::format("Ticket {} needs a technician{}: {}", ticket.id, again ? " again" : "", ticket.summary));
  step_.history.back().topic = Topic::ticket;
  step_.history.back().ticket = ticket.id;
  enter(fault, FabricFaultState::awaiting_technician);
  fault.waiting_for = fmt::format("a technician to finish ticket {}", ticket.id);
  step_.tickets.push_back(ticket);
  fault.ticket = std::move(ticket);
}

void FabricCare::end_ticket(FabricFault& fault, TicketState state) {
  if (!fault.ticket || fault.ticket->state != TicketState::open) return;
  fault.ticket->state = state;
  fault.ticket->ended = now_;
  if (state == TicketState::done) fault.ticket->validation = TestState::running;
  step_.tickets.push_back(*fault.ticket);
  if (state == TicketState::cancelled)
    log(fault, HistoryKind::ticket, fmt::format("Cancelled ticket {}", fault.ticket->id));
}

}  // namespace gpumend
