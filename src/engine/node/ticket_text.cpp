#include "engine/node/ticket_text.h"

#include <fmt/ranges.h>

#include "engine/fleet/hosts.h"
#include "engine/node/jobs_at_stake.h"
#include "engine/node/node_links.h"
#include "engine/node/part_checks.h"
#include "engine/repair/tickets.h"

namespace gpumend {
namespace {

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

// Nobody of the site's own can reach a rented machine. The part in quotes is meant to be pasted into a support case.
std::string instructions_for_provider(const Ticket& ticket, Time first_seen, const std::string& details,
                                      const std::string& other_faults) {
  const std::string& serial = ticket.component.serial;
  const std::string instance =
      ticket.instance_id.empty() ? "that we call " + ticket.host.value_or(ticket.node).str() : ticket.instance_id;
  std::string text = fmt::format("On the instance {}, {}{}.{}{}", instance, ticket.summary,
                                 serial.empty() ? "" : fmt::format(" (serial {})", serial), details, other_faults);
  text +=
      fmt::format(" We first saw trouble at {}.", format_time(std::chrono::floor<std::chrono::seconds>(first_seen)));
  if (!ticket.tried.empty()) text += fmt::format(" We have tried: {}.", fmt::join(ticket.tried, ", "));
  if (!ticket.evidence.empty()) text += fmt::format(" Evidence: '{}'.", join(ticket.evidence, "', '"));
  return fmt::format(
      "Open a case with {0}, and say: \"{1} Please repair or replace its host.\" Attach any files that 'gpumend "
      "evidence {2}' lists. When the instance is back, run 'gpumend done {3}'. If the scheduler deletes it, this "
      "ticket ends by itself.",
      addressee_of(ticket), text, ticket.node.str(), ticket.id);
}

// The parts that are gone too, and that no open fault names.
std::vector<Component> also_missing(const NodeRecord& node, const HealthRecord& health) {
  std::vector<Component> missing = missing_parts(node, health.parts, health.checks, std::nullopt);
  std::erase_if(missing, [&](const Component& part) {
    const auto names_it = [&](const OpenFault& each) {
      return each.stands() && same_part(each.diagnosis.component, part);
    };
    return part == node.incident->fault.component || std::ranges::any_of(node.faults, names_it);
  });
  return missing;
}

std::string describe_cables(const Fleet& fleet, std::span<const Link* const> links) {
  std::vector<std::string> cables;
  for (const Link* link : links) cables.push_back(cable_between(fleet, *link));
  if (cables.empty()) return "";
  return fmt::format(" Its {} {}.", cables.size() == 1 ? "cable runs" : "cables run", join(cables, "; "));
}

}  // namespace

std::string whereabouts(const Ticket& ticket) {
  std::string text = ticket.host && *ticket.host != ticket.node ? "the host " + ticket.host->str() : ticket.node.str();
  const std::string place = describe(ticket.location);
  return place.empty() ? text : text + ", " + place;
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

void describe_incident(Ticket& ticket, const Fleet& fleet, const Node& node, const HealthRecord& health) {
  const NodeRecord& record = node.record;
  const Diagnosis& fault = record.incident->fault;
  const Signature* signature = fleet.catalog->find(fault.signature);
  const Placement place = fleet.placement_of(ticket.host.value_or(record.name));
  ticket.location = place.location;
  ticket.provider = place.provider;
  ticket.instance_id = place.instance_id;
  ticket.signature = fault.signature;
  ticket.component = fault.component;
  ticket.summary = fault.summary;
  ticket.tried = tried_against(fault, record.attempts);
  std::erase(ticket.tried, Action::ticket);

  const std::vector<const Link*> links = suspect_links(fleet, node);
  std::string details = describe_cables(fleet, links);
  if (const auto missing = also_missing(record, health); !missing.empty())
    details += fmt::format(" Also missing: {}.", describe_all(missing));
  std::string others;
  for (const OpenFault& each : record.faults) {
    if (each.adds_to(fault)) others += " The node has another fault: " + work_for(*fleet.catalog, each);
  }
  ticket.notice.clear();
  ticket.rma = rma_criterion(ticket, signature);
  ticket.runbook = fleet.runbook_for(fault.signature);

  ticket.evidence.clear();
  for (const Signal& signal : fault.evidence) {
    if (ticket.evidence.size() < lines_quoted) ticket.evidence.push_back(signal.text);
  }
  for (const Link* link : links) std::ranges::move(optics_of(fleet.fabric, *link), std::back_inserter(ticket.evidence));
  ticket.instructions = ticket.provider.empty()
                            ? instructions(ticket, signature, details, others)
                            : instructions_for_provider(ticket, record.incident->opened, details, others);
  const auto listed = fleet.settings.inventory->find(record.name);
  if (!ticket.provider.empty() && record.membership.replaced && listed != fleet.settings.inventory->end() &&
      !listed->second.instance_id.empty())
    ticket.instructions +=
        " Check the instance id first: it is the inventory's, and another machine has had this name.";
}

void address_to_administrator(Ticket& ticket, const Catalog& catalog, const Diagnosis& fault) {
  ticket.remote = true;
  ticket.free_to_touch = false;
  ticket.technician_called = false;
  ticket.notice = "No visit to the machine is needed.";
  ticket.instructions = fmt::format(
      "{0} On {1}, {2}. {3} This ticket ends by itself when the check {4} passes, and the node is then validated. If "
      "the cause is in the hardware after all, 'gpumend repair {1} ticket' calls a technician.",
      ticket.notice, ticket.node.str(), fault.summary, catalog.find(fault.signature)->on_site,
      fault.evidence.front().file);
}

std::string notice_for(const Fleet& fleet, const Node& node, bool free_to_touch) {
  const NodeStatus& status = node.status();
  const std::vector<NodeName> others = neighbours_hit(fleet, node, Action::ticket);
  if (free_to_touch) {
    std::string text = "The machine is free to touch: it is cordoned, and no job runs on it.";
    if (!status.scheduled) {
      text = "The machine is free to touch once you have checked that nobody uses it, since no scheduler has it.";
    } else if (!others.empty()) {
      text += fmt::format(" The same goes for {}, on the same host.", names_in(others));
    }
    if (controller_on_host(fleet, node, Action::ticket))
      text += " It runs gpumend's only controller, so nothing watches the fleet while it is off.";
    return text;
  }
  const bool busy = !status.jobs.empty() || !status.bystanders.empty();
  return fmt::format(
      "Do not turn it off or open it yet{}.{} Wait until 'gpumend why {}' says that it is free to touch.",
      busy ? ": it still had " + describe_work(status) : "",
      others.empty() ? "" : fmt::format(" The host also runs {}.", names_in(others)), node.record.name.str());
}

void announce_notice(const Ticket& ticket, NodeLog& log, Outputs& outputs) {
  log.write_about(ticket.component, HistoryKind::ticket, fmt::format("Ticket {}: {}", ticket.id, ticket.notice));
  const std::string_view news = ticket.free_to_touch ? "can begin: the machine is free to touch"
                                                     : "must wait: the machine is in use, or could get a job";
  announces_ticket(log.page(fmt::format("Ticket {} {}", ticket.id, news)), ticket);
  outputs.save(ticket);
}

}  // namespace gpumend
