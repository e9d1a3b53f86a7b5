#include "engine/fleet/hosts.h"

#include "base/text.h"
#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/ladders.h"

namespace gpumend {
namespace {

// The host's virtual machines, and the host itself if it is a node too. None for a host that has no guests.
std::vector<NodeName> nodes_on(const Fleet& fleet, const NodeName& host) {
  const auto guests = fleet.guests().find(host);
  if (guests == fleet.guests().end()) return {};
  std::vector<NodeName> names = guests->second;
  if (fleet.nodes.contains(host)) names.push_back(host);
  std::erase_if(names, [&](const NodeName& name) {
    const auto enrolled = fleet.nodes.find(name);
    if (enrolled == fleet.nodes.end()) return false;
    // It has been migrated away, or has left the fleet.
    return host_of(enrolled->second) != host || enrolled->second.record.membership.gone();
  });
  return names;
}

std::vector<NodeName> others_on_host(const Fleet& fleet, const Node& node) {
  std::vector<NodeName> others = nodes_on(fleet, host_of(node));
  std::erase(others, node.record.name);
  return others;
}

bool restarts_host(const Node& node, Action action) {
  return action == Action::power_cycle || action == Action::ticket ||
         (restarts_node(action) && host_of(node) == node.record.name);
}

// The node's claim to have its host turned off, if it has one. Of two claims, the lesser goes first: a ticket, then a
// repair that is running, then the older incident.
std::optional<std::pair<bool, std::uint64_t>> claim_on_host(const Node& node) {
  const auto& incident = node.record.incident;
  if (incident && incident->waits_for_technician()) return std::pair(false, std::uint64_t{0});
  if (!incident || !incident->repair || !restarts_host(node, incident->repair->action)) return std::nullopt;
  if (!incident->in<phase::Draining>() && !incident->in<phase::Repairing>()) return std::nullopt;
  return std::pair(incident->in<phase::Draining>(), incident->id);
}

// Whether the node's host was turned off for its repair. Until that is validated, the host may have to go off again.
bool judges_work_on_host(const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident || !incident->acted || node.record.attempts.empty()) return false;
  const Attempt& last = node.record.attempts.back();
  return (incident->in<phase::Validating>() || incident->in<phase::Planning>()) && last.time >= incident->opened &&
         restarts_host(node, last.action);
}

// The enrolled nodes that share the node's machine, the host itself among them.
std::vector<const Node*> sharing_host(const Fleet& fleet, const Node& node) {
  if (fleet.guests().empty()) return {};
  std::vector<const Node*> others;
  for (const NodeName& name : others_on_host(fleet, node)) {
    if (const auto other = fleet.nodes.find(name); other != fleet.nodes.end()) others.push_back(&other->second);
  }
  return others;
}

const Ticket* open_ticket_of(const Node& node) {
  const auto& incident = node.record.incident;
  return incident && incident->waits_for_technician() && incident->ticket ? &*incident->ticket : nullptr;
}

// The host's name matches even before its agent has reported. The boot id matches even where the names differ.
bool is_host(const ControllerHost& host, const Fleet& fleet, const NodeName& name) {
  if (name.str() == host.name || name.str() == host.name.substr(0, host.name.find('.'))) return true;
  const auto node = fleet.nodes.find(name);
  return !host.boot.empty() && node != fleet.nodes.end() && node->second.record.log.boot == host.boot;
}

}  // namespace

NodeName host_of(const Node& node) {
  return node.record.host.value_or(node.place.hypervisor.value_or(node.record.name));
}

HostAccess access_to(const Fleet& fleet, const NodeName& host) {
  if (!fleet.settings.bmc_address) return {host};
  return access_of(host, fleet.placement_of(host), *fleet.settings.bmc_address);
}

std::string_view why_unreachable(const Fleet& fleet, const Node& node, Action action, Time now) {
  const auto kind = fleet.settings.executor_kinds.find(action);
  if (kind == fleet.settings.executor_kinds.end()) return "";
  switch (kind->second) {
    case ExecutorKind::agent: return presence(fleet, node, now) == Presence::reporting ? "" : "its agent is silent";
    case ExecutorKind::hypervisor: return node.place.hypervisor ? "" : "the inventory gives it no hypervisor";
    case ExecutorKind::bmc: break;
  }
  if (node.place.hypervisor && action != Action::power_cycle)
    return "it is a virtual machine, and the BMC is its host's";
  return access_to(fleet, host_of(node)).bmc.empty() ? "the inventory gives its host no BMC" : "";
}

std::vector<NodeName> neighbours_hit(const Fleet& fleet, const Node& node, Action action) {
  return restarts_host(node, action) ? others_on_host(fleet, node) : std::vector<NodeName>();
}

std::size_t others_out_on_host(const Fleet& fleet, const Node& node) {
  return static_cast<std::size_t>(
      std::ranges::count_if(sharing_host(fleet, node), [](const Node* each) { return each->budget.out(); }));
}

std::string names_in(const std::vector<NodeName>& nodes) {
  std::vector<std::string> names;
  std::ranges::transform(nodes, std::back_inserter(names), &NodeName::str);
  return join(names, ", ");
}

std::optional<NodeName> controller_on_host(const Fleet& fleet, const Node& node, Action action) {
  const ControllerHost& host = fleet.settings.only_controller;
  const NodeStatus& status = node.status();
  if (status.has_only_controller || is_host(host, fleet, node.record.name)) return node.record.name;
  for (const NodeName& name : neighbours_hit(fleet, node, action)) {
    const auto seen = std::ranges::find(status.neighbours, name, &NeighbourStatus::node);
    if ((seen != status.neighbours.end() && seen->has_only_controller) || is_host(host, fleet, name)) return name;
  }
  return std::nullopt;
}

const Ticket* quarantine_of_host(const Fleet& fleet, const Node& node) {
  if (fleet.guests().empty()) return nullptr;
  const NodeName host = host_of(node);
  const auto guests = fleet.guests().find(host);
  if (guests == fleet.guests().end()) return nullptr;
  for (const NodeName& name : guests->second) {
    const auto left = fleet.nodes.find(name);
    if (left == fleet.nodes.end()) continue;
    const std::vector<Ticket>& tickets = left->second.record.quarantines;
    if (const auto ticket = std::ranges::find(tickets, host, &Ticket::host); ticket != tickets.end()) return &*ticket;
  }
  return nullptr;
}

HostUse use_of_host(const Fleet& fleet, const NodeName& host, Time now) {
  HostUse use;
  for (const NodeName& name : nodes_on(fleet, host)) {
    const auto found = fleet.nodes.find(name);
    if (found == fleet.nodes.end() || found->second.policy->observes()) {
      use.out_of_reach.push_back(name);
      continue;
    }
    const Node& guest = found->second;
    const auto& incident = guest.record.incident;
    const NodeStatus& status = guest.status();
    const bool held = out_of_service(guest.record) && incident->cordon.in_place();
    // A request to lift its cordon is on its way, or has arrived unseen.
    const bool leaving = held && incident->in<phase::Releasing>() && !guest.record.releases_in_doubt.empty();
    if (!held || leaving || incident->in<phase::Repairing>() || !status.jobs.empty() || !status.bystanders.empty())
      use.at_work.push_back(name);
    // The node's cordon has not been read yet, as just after the controller's start.
    if (status.scheduled && !status.cordoned) use.all_seen = false;
    // Someone may have lifted it since the last read, and the node may have a job by now.
    if (status.scheduled && now > guest.live.scheduler.last_read() + 2 * fleet.settings.slowest_poll)
      use.all_seen = false;
    // It was seen, but may be gone by now, as after a release that a new fault has cut short.
    if (held && incident->cordon.is_ours() && !incident->cordon.expected()) use.all_seen = false;
  }
  return use;
}

std::optional<Blocker> blocker_on_host(const Fleet& fleet, const Node& node) {
  const std::string host = fleet.guests().empty() ? "" : host_of(node).str();
  const auto technician = [&](const Ticket& ticket) {
    return Blocker{fmt::format("a technician to finish ticket {}, on its host {}", ticket.id, host)};
  };
  const auto own = claim_on_host(node);
  for (const Node* other : sharing_host(fleet, node)) {
    const auto claim = claim_on_host(*other);
    if (!claim || (own && *own <= *claim)) continue;
    if (const Ticket* ticket = open_ticket_of(*other)) return technician(*ticket);
    return Blocker{fmt::format("the restart of its host {}, for {}", host, other->record.name.str())};
  }
  const Ticket* left = open_ticket_of(node) == nullptr ? quarantine_of_host(fleet, node) : nullptr;
  return left != nullptr ? std::optional(technician(*left)) : std::nullopt;
}

std::optional<Blocker> blocker_to_returning_to_host(const Fleet& fleet, const Node& node) {
  if (auto work = blocker_on_host(fleet, node)) return work;
  if (node.record.incident && node.record.incident->forced()) return std::nullopt;
  for (const Node* other : sharing_host(fleet, node)) {
    if (judges_work_on_host(*other)) {
      return Blocker{fmt::format("{} to pass validation, since their host may have to be turned off again",
                                 other->record.name.str())};
    }
  }
  return std::nullopt;
}

bool joins_ticket_on_host(const Fleet& fleet, const Node& node, Time now) {
  const auto& incident = node.record.incident;
  if (!incident || (incident->fault.signature == shared_host_signature && !incident->repair)) return false;
  const Action next = incident->repair ? incident->repair->action : rung_for(fleet, node, now);
  const auto has_ticket = [](const Node* other) { return open_ticket_of(*other) != nullptr; };
  return next == Action::ticket &&
         (std::ranges::any_of(sharing_host(fleet, node), has_ticket) || quarantine_of_host(fleet, node) != nullptr);
}

const Ticket* ticket_in_the_way(const Fleet& fleet, const Node& node, Action action) {
  if (!disruptive(action)) return nullptr;
  for (const Node* other : sharing_host(fleet, node)) {
    if (const Ticket* ticket = open_ticket_of(*other)) return ticket;
  }
  return quarantine_of_host(fleet, node);
}

std::optional<Blocker> blocker_of_neighbours(const Fleet& fleet, const Node& node, Time now) {
  for (const NeighbourStatus& neighbour : node.status().neighbours) {
    const std::string who = neighbour.node.str() + ", which shares its host,";
    const auto found = fleet.nodes.find(neighbour.node);
    const Node* other = found == fleet.nodes.end() ? nullptr : &found->second;
    if (!neighbour.cordoned && other != nullptr && !other->record.incident && open_ticket_of(node) != nullptr) {
      return Blocker{
          fmt::format("{} to be cordoned ('gpumend repair {} ticket' does that again)", who, node.record.name.str())};
    }
    if (!neighbour.cordoned) return Blocker{who + " to be cordoned"};
    if (other == nullptr) continue;
    const bool touched = open_ticket_of(node) == nullptr || !neighbour.jobs.empty() || !neighbour.bystanders.empty();
    if (other->policy->observes() && !touched) continue;  // a person has drained it, since gpumend cannot
    if (auto held =
            fleet.blocker_of_bystander(touched ? Intent::share_repair : Intent::share_ticket, neighbour.node, now)) {
      held->what += fmt::format(", for {}, which shares its host", neighbour.node.str());
      return held;
    }
    if (!out_of_service(other->record)) return Blocker{who + " to leave service"};
    const auto& incident = other->record.incident;
    if (incident && incident->in<phase::Repairing>()) return Blocker{who + " to end its own repair"};
    if (!neighbour.jobs.empty() && !other->policy->wait_for_idle.deadline)
      return Blocker{who + " to be idle, since its policy never evicts"};
  }
  return std::nullopt;
}

void page_for_lost_migrations(const Fleet& fleet, Outputs& out) {
  const auto is_spare = [](const auto& each) { return each.second.spare; };
  if (!fleet.settings.executors.contains(Action::migrate) || std::ranges::none_of(*fleet.settings.inventory, is_spare))
    return;
  out.page(
      "The restored store knows of no migrations since its backup. Before you resume, give each node that has "
      "moved since then its new hypervisor in the inventory, and take that host off the spares");
}

}  // namespace gpumend
