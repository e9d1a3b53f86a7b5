#include "engine/hosts.h"

#include "engine/roster.h"

namespace gpumend {
namespace {

std::vector<NodeName> others_on_host(const Fleet& fleet, const Node& node) {
  std::vector<NodeName> others;
  const NodeName host = host_of(node);
  const auto guests = fleet.guests.find(host);
  if (guests == fleet.guests.end()) return others;
  for (const NodeName& name : guests->second) {
    const auto enrolled = fleet.nodes.find(name);
    if (name != node.record.name && (enrolled == fleet.nodes.end() || host_of(enrolled->second) == host))
      others.push_back(name);
  }
  return others;
}

bool restarts_host(const Node& node, Action action) {
  return action == Action::power_cycle || (restarts_node(action) && host_of(node) == node.record.name);
}

// Of two that may restart one host, the lesser goes first.
std::optional<std::pair<bool, std::uint64_t>> claim_on_host(const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident || !incident->repair || !restarts_host(node, incident->repair->action)) return std::nullopt;
  if (incident->stage != Stage::draining && incident->stage != Stage::repairing) return std::nullopt;
  return std::pair(incident->stage == Stage::draining, incident->id);
}

}  // namespace

NodeName host_of(const Node& node) {
  return node.record.host.value_or(node.place.hypervisor.value_or(node.record.name));
}

HostAccess access_to(const Fleet& fleet, const NodeName& host) {
  if (!fleet.settings.bmc_address) return {host};
  return access_of(host, fleet.placement_of(host), *fleet.settings.bmc_address);
}

std::string_view lack_of(const Fleet& fleet, const Node& node, Action action, Time now) {
  const auto means = fleet.settings.means.find(action);
  if (means == fleet.settings.means.end()) return "";
  switch (means->second) {
    case Means::agent: return presence(fleet, node, now) == Presence::reporting ? "" : "its agent is silent";
    case Means::hypervisor: return node.place.hypervisor ? "" : "the inventory gives it no hypervisor";
    case Means::bmc: break;
  }
  if (node.place.hypervisor && action != Action::power_cycle)
    return "it is a virtual machine, and the BMC is its host's";
  return access_to(fleet, host_of(node)).bmc.empty() ? "the inventory gives its host no BMC" : "";
}

std::vector<NodeName> neighbours_hit(const Fleet& fleet, const Node& node, Action action) {
  return restarts_host(node, action) ? others_on_host(fleet, node) : std::vector<NodeName>();
}

std::optional<Hindrance> hindrance_on_host(const Fleet& fleet, const Node& node) {
  if (fleet.guests.empty()) return std::nullopt;
  std::vector<NodeName> others = others_on_host(fleet, node);
  if (host_of(node) != node.record.name) others.push_back(host_of(node));
  const auto own = claim_on_host(node);
  for (const NodeName& name : others) {
    const auto other = fleet.nodes.find(name);
    const auto claim = other == fleet.nodes.end() ? std::nullopt : claim_on_host(other->second);
    if (claim && (!own || *claim < *own))
      return Hindrance{fmt::format("the restart of its host {}, for {}", host_of(node).str(), name.str())};
  }
  return std::nullopt;
}

std::optional<Hindrance> hindrance_of_neighbours(const Fleet& fleet, const Node& node, Time now) {
  for (const NeighbourStatus& neighbour : node.live.status.neighbours) {
    const std::string who = neighbour.node.str() + ", which shares its host,";
    const auto found = fleet.nodes.find(neighbour.node);
    const Node* other = found == fleet.nodes.end() ? nullptr : &found->second;
    if (!neighbour.cordoned) return Hindrance{who + " to be cordoned"};
    if (other == nullptr) continue;
    if (other->policy->mode == Mode::observe) return Hindrance{who + " to leave the mode observe"};
    if (!out_of_service(other->record)) return Hindrance{who + " to leave service"};
    if (suspension(fleet, *other, SuspensionKind::exclusion, now) != nullptr ||
        suspension(fleet, *other, SuspensionKind::maintenance, now) != nullptr)
      return Hindrance{who + " to be no longer left alone"};
    const auto& incident = other->record.incident;
    if (incident && incident->stage == Stage::repairing) return Hindrance{who + " to end its own repair"};
    if (!neighbour.jobs.empty() && !other->policy->wait_for_idle.deadline)
      return Hindrance{who + " to be idle, since its policy never evicts"};
  }
  return std::nullopt;
}

}  // namespace gpumend
