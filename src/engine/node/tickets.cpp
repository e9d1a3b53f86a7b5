// The end of every ladder.

#include "engine/fleet/breaker_care.h"
#include "engine/fleet/hosts.h"
#include "engine/link/care.h"
#include "engine/node/part_checks.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

std::string whereabouts(const Ticket& ticket) {
  std::string text = ticket.host && *ticket.host != ticket.node ? "the host " + ticket.host->str() : ticket.node.str();
  const std::string place = describe(ticket.location);
  return place.empty() ? text : text + ", " + place;
}

std::string instructions(const Ticket& ticket, const Signature* signature, const std::string& details,
                         const std::string& other_faults) {
  const bool advised = signature != nullptr && !signature->on_site.empty();
  const std::string& serial = ticket.component.serial;
  return fmt::format(
      "Go to {}, and examine {}{}.{} {}{} Then start it and run 'gpumend done {}'.", whereabouts(ticket),
      describe(ticket.component), serial.empty() ? "" : ", serial " + serial, details,
      advised ? signature->on_site : "Run the vendor's field diagnostic, and replace the part if it fails.",
      other_faults, ticket.id);
}

std::string work_for(const Catalog& catalog, const OpenFault& open) {
  const Diagnosis& fault = open.diagnosis;
  const Signature* signature = catalog.find(fault.signature);
  const std::string& serial = fault.component.serial;
  const std::string what =
      fmt::format("{} [{}]{}.", fault.summary, fault.signature, serial.empty() ? "" : ", serial " + serial);
  return signature == nullptr || signature->on_site.empty() ? what : what + " " + signature->on_site;
}

std::string rma_criterion(const Ticket& ticket, const Signature* signature) {
  if (signature != nullptr && !signature->rma.empty()) return signature->rma;
  const std::string none = "None of the vendor's is known to be met.";
  return ticket.tried.empty() ? none : fmt::format("{} The fault survived: {}.", none, fmt::join(ticket.tried, ", "));
}

}  // namespace

void put_notice(Ticket& ticket, std::string notice) {
  const std::string_view rest = trim(std::string_view(ticket.instructions).substr(ticket.notice.size()));
  ticket.instructions = fmt::format("{} {}", notice, rest);
  ticket.notice = std::move(notice);
}

// Fills in a new ticket, or one that is reopened, from the incident as it stands.
Ticket Lifecycle::write_ticket(Ticket ticket) {
  add_serial_to_fault();
  const Diagnosis& fault = incident().fault;
  const Signature* signature = fleet_.catalog->find(fault.signature);
  if (ticket.id == 0) {
    ticket.id = ++fleet_.record.tickets;
    ticket.node = node_.name;
    ticket.created = now_;
  }
  ticket.state = TicketState::open;
  ticket.ended.reset();
  if (ticket.validation) ticket.validation = TestState::failed;
  ticket.location = fleet_.placement_of(ticket.host.value_or(node_.name)).location;
  ticket.signature = fault.signature;
  ticket.component = fault.component;
  ticket.summary = fault.summary;
  ticket.tried = tried_against(fault, node_.attempts);
  std::erase(ticket.tried, Action::ticket);
  const std::vector<const Link*> links = suspect_links(fleet_, whole_);
  std::vector<std::string> cables;
  cables.reserve(links.size());
  for (const Link* link : links) cables.push_back(cable_between(fleet_, *link));
  std::string details;
  if (!cables.empty())
    details = fmt::format(" Its {} {}.", cables.size() == 1 ? "cable runs" : "cables run", join(cables, "; "));
  std::vector<Component> also_missing = missing_parts(incident(), health().parts, health().checks, std::nullopt);
  std::erase_if(also_missing, [&](const Component& part) {
    const auto names_it = [&](const OpenFault& each) {
      return each.stands() && same_part(each.diagnosis.component, part);
    };
    return part == fault.component || std::ranges::any_of(node_.faults, names_it);
  });
  if (!also_missing.empty()) details += fmt::format(" Also missing: {}.", describe_all(also_missing));
  std::string others;
  for (const OpenFault& each : node_.faults) {
    if (each.adds_to(fault)) others += " The node has another fault: " + work_for(*fleet_.catalog, each);
  }
  ticket.notice.clear();
  ticket.instructions = instructions(ticket, signature, details, others);
  ticket.rma = rma_criterion(ticket, signature);
  ticket.runbook = fleet_.runbook_for(fault.signature);
  ticket.evidence.clear();
  for (const Signal& signal : fault.evidence) {
    if (ticket.evidence.size() < lines_quoted) ticket.evidence.push_back(signal.text);
  }
  for (const Link* link : links)
    std::ranges::move(optics_of(fleet_.fabric, *link), std::back_inserter(ticket.evidence));
  if (!incident().last_failure.empty()) ticket.evidence.push_back("The last try failed: " + incident().last_failure);
  return ticket;
}

void Lifecycle::open_ticket() {
  Incident& open = incident();
  const bool again = open.ticket.has_value();
  Ticket ticket = open.ticket.value_or(Ticket());
  ticket.host = node_.host ? node_.host : whole_.place.hypervisor;  // it may have been migrated since the last visit
  ticket = write_ticket(std::move(ticket));
  // A person who orders a ticket wants a technician.
  const bool ordered = open.repair.has_value();
  if (!ordered && no_fault_needs_a_visit() && (!again || ticket.remote)) {
    address_to_administrator(ticket);
  } else {
    ticket.remote = false;
    ticket.free_to_touch = neighbours_hit(fleet_, whole_, Action::ticket).empty() && machine_is_free();
    ticket.technician_called = ticket.free_to_touch;
    put_notice(ticket, ticket_notice(ticket.free_to_touch));
  }
  if (!again) node_.attempts.push_back({open.fault.signature, open.fault.component, Action::ticket, now_});
  open.may_enrol = !ticket.remote;
  open.ticket_boot = node_.log.boot;
  for (OpenFault& each : node_.faults) each.on_ticket = each.stands();

  log(HistoryKind::ticket,
      fmt::format("{} ticket {}{}: {}", again ? "Reopened" : "Opened", ticket.id,
                  ticket.tried.empty() ? "" : fmt::format(", having tried {}", fmt::join(ticket.tried, ", ")),
                  ticket.instructions));
  step_.history.back().action = Action::ticket;
  const bool says_little = open.fault.signature == manual_signature && !open.last_failure.empty();
  if (says_little) ticket.summary += ", which failed: " + open.last_failure;
  page(fmt::format("Ticket {} needs {}{}", ticket.id, ticket.remote ? "an administrator" : "a technician",
                   again ? " again: " + open.last_failure : ": " + ticket.summary),
       ticket.remote ? Topic::page : Topic::ticket);
  if (!ticket.remote) step_.history.back().ticket = ticket.id;
  step_.tickets.push_back(ticket);
  open.ticket = std::move(ticket);
  open.acted = open.acted || open.ticket->technician_called;
  open.drain = {};
  judge_canary(fleet_, step_, node_.name, false, now_);
  enter(Stage::ticketed);
}

// A ticket may wait long for a job, as a degraded node's does. A fault that will not wait goes first, and the ticket is
// opened anew after it.
void Lifecycle::postpone_ticket_for_urgent_fault() {
  if (!node_.incident || !waits_for_technician(incident()) || only_observes(whole_) ||
      incident().ticket.value_or(Ticket()).technician_called)
    return;
  const auto own_wait = patience(incident().fault, policy_.wait_for_idle);
  const auto urgent = std::ranges::find_if(node_.faults, [&](const OpenFault& each) {
    const auto wait = patience(each.diagnosis, policy_.wait_for_idle);
    return each.stands() && !each.on_ticket && wait && *wait < own_wait.value_or(Duration::max());
  });
  if (urgent == node_.faults.end()) return;
  end_repair(RepairState::cancelled, "a more urgent fault has come");
  end_ticket(TicketState::cancelled);
  take_up(*urgent);
}

// The technician may have printed the ticket already, so finishing it does not answer for these.
void Lifecycle::mention_faults_that_the_ticket_lacks() {
  std::optional<Ticket>& ticket = incident().ticket;
  if (!ticket || ticket->remote) return;
  for (const OpenFault& each : node_.faults) {
    const Diagnosis& fault = each.diagnosis;
    const bool from_the_work = found_by_check(fault) && can_clear(each, *fleet_.catalog);
    if (!each.stands() || !each.needs_hardware() || each.on_ticket || from_the_work ||
        same_part(fault.component, ticket->component) || !should_log("not on the ticket " + mention_of(fault)))
      continue;
    const std::string news =
        fmt::format("Since ticket {} was opened, the node has had another fault: {} {}", ticket->id,
                    work_for(*fleet_.catalog, each),
                    "See to it in the same visit if you can. It gets its own ticket after this one.");
    log_about(fault.component, HistoryKind::page, news);
    ticket->instructions += " " + news;
    step_.tickets.push_back(*ticket);
  }
}

// Quarantines the host that the node has left; or, if it never arrived, the spare, whose state is unknown.
void Lifecycle::end_migration(bool moved) {
  const std::optional<NodeName> spare = std::exchange(incident().issued.spare, std::nullopt);
  if (!spare) return;
  const NodeName suspect = moved ? host_of(whole_) : *spare;
  Ticket ticket = write_ticket({.host = suspect});
  if (moved) {
    std::erase(ticket.tried, Action::migrate);
    ticket.rma = rma_criterion(ticket, fleet_.catalog->find(ticket.signature));
    node_.host = spare;
  } else {
    ticket = {.id = ticket.id,
              .node = ticket.node,
              .host = suspect,
              .location = ticket.location,
              .signature = ticket.signature,
              .created = now_};
    ticket.summary = fmt::format("{} did not come up on this spare, as far as is known", node_.name.str());
    ticket.instructions = fmt::format("Go to {}, and make it ready as a spare again. Then run 'gpumend done {}'.",
                                      whereabouts(ticket), ticket.id);
  }
  ticket.technician_called = false;
  if (!moved && node_.log.boot != incident().issued.log.boot) {
    ticket.free_to_touch = false;
    ticket.technician_called = true;
    put_notice(ticket,
               fmt::format("Do not turn it off or open it yet: {0} may be running on it. Check where {0} runs first.",
                           node_.name.str()));
  }
  log(HistoryKind::ticket,
      fmt::format("{}The host {} is quarantined under ticket {}",
                  moved ? "The node now runs on " + spare->str() + ". " : "", suspect.str(), ticket.id));
  page(fmt::format("Ticket {} needs a technician: {}", ticket.id, ticket.summary), Topic::ticket);
  step_.history.back().ticket = ticket.id;
  quarantine(std::move(ticket));
}

// A virtual machine is retired, and its host still has the broken part and other nodes.
void Lifecycle::leave_ticket_with_host() {
  const std::vector<NodeName> guests = neighbours_hit(fleet_, whole_, Action::ticket);
  std::optional<Ticket>& ticket = incident().ticket;
  if (!waits_for_technician(incident()) || !ticket || guests.empty() || host_of(whole_) == node_.name) return;
  page(fmt::format("Ticket {} stays open for the host {}", ticket->id, host_of(whole_).str()), Topic::ticket);
  step_.history.back().ticket = ticket->id;
  quarantine(std::move(*ticket));
  ticket.reset();
}

// A ticket that is done stays with the incident until validation has judged the work.
void Lifecycle::end_ticket(TicketState state) {
  std::optional<Ticket>& ticket = incident().ticket;
  if (!ticket || ticket->state != TicketState::open) return;
  incident().acted = incident().acted || ticket->technician_called || state == TicketState::done;
  ticket->state = state;
  ticket->ended = now_;
  if (state == TicketState::done) ticket->validation = TestState::running;
  if (state == TicketState::cancelled && !ticket->remote && std::exchange(ticket->free_to_touch, false)) {
    put_notice(*ticket, "Do not turn it off or open it: this ticket is cancelled, and the machine may be in use.");
    page(
        fmt::format("Ticket {} is cancelled, so its machine is no longer free to touch. Stop any technician who is at "
                    "work on it",
                    ticket->id));
  }
  step_.tickets.push_back(*ticket);
  if (state != TicketState::cancelled) return;
  log(HistoryKind::ticket, fmt::format("Cancelled ticket {}", ticket->id));
  if (ticket->technician_called)
    incident().doubt = fmt::format("ticket {} was cancelled, and a technician may still be at work", ticket->id);
  std::erase_if(node_.attempts, [](const Attempt& each) { return each.action == Action::ticket; });
  ticket.reset();
}

void Lifecycle::drop_ticket(TestState validation) {
  std::optional<Ticket> ticket = std::exchange(incident().ticket, std::nullopt);
  if (!ticket || ticket->state != TicketState::done) return;
  ticket->validation = validation;
  step_.judged_tickets.push_back(std::move(*ticket));
}

}  // namespace gpumend
