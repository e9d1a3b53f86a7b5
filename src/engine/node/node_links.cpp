#include "engine/node/node_links.h"

#include <algorithm>

#include "engine/fleet/hosts.h"
#include "fabric/readers.h"

namespace gpumend {

std::vector<const Link*> suspect_links(const Fleet& fleet, const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident || incident->fault.component.kind != ComponentKind::network) return {};
  const Component& part = incident->fault.component;
  // The fabric may know the adapter by another name.
  const std::vector<KnownPart> parts = node.health.unpack().parts;
  const auto known =
      std::ranges::find_if(parts, [&](const KnownPart& each) { return same_part(each.part.component, part); });
  const std::string guid = known == parts.end() ? "" : plain_guid(known->part.component.serial);
  std::vector<const Link*> named;
  std::vector<const Link*> troubled;
  std::vector<const Link*> all;
  const Graph& graph = fleet.fabric.graph();
  for (const Graph::Index index : graph.links_of(node.record.name)) {
    const Link& link = *all.emplace_back(&graph.links()[index]);
    if ((!part.name.empty() && link.far.name == part.name) || (!guid.empty() && link.far.guid == guid))
      named.push_back(&link);
    if (fleet.fabric.watch.trouble(link.id()) != nullptr) troubled.push_back(&link);
  }
  if (!named.empty()) return named;
  return troubled.empty() ? all : troubled;
}

Signal signal_for(const Link& link, const Trouble& trouble) {
  return {.signature = trouble.signature,
          .component = {.kind = ComponentKind::network, .name = link.far.name},
          .file = std::string(from_fabric),
          .text = fmt::format("{}: {}", link.str(), trouble.detail.empty() ? "down" : trouble.detail),
          .detail = trouble.detail.empty() ? "to " + link.near.str() : trouble.detail};
}

bool shares_a_cause(const Fleet& fleet, const Node& node, Time began, Time now) {
  for (const SuspensionKind kind : {SuspensionKind::maintenance, SuspensionKind::exclusion}) {
    if (fleet.is_under(kind, node, began)) return true;
  }
  const Ticket* on_host = ticket_in_the_way(fleet, node, Action::power_cycle);
  if (on_host != nullptr && on_host->free_to_touch && on_host->created <= began) return true;
  const Duration window = node.policy->breaker.window;
  const auto counts_it = [&](const auto& each) {
    const Breaker& breaker = each.second;
    const Signature* counted = node.record.onset ? fleet.catalog->find(node.record.onset->key) : nullptr;
    return breaker.nodes.contains(node.record.name) && breaker.opened <= began + window && counted != nullptr &&
           counted->component == ComponentKind::network;
  };
  // A switch's trouble shows only at a survey.
  const bool recent = now <= began + fleet.settings.fabric.every + fleet.settings.fabric.longest_survey;
  const Graph& graph = fleet.fabric.graph();
  const auto leads_to_suspect = [&](Graph::Index link) {
    return fleet.fabric.incidents.suspects().contains(graph.links()[link].near.device);
  };
  return std::ranges::any_of(fleet.breakers.open(), counts_it) ||
         (recent && std::ranges::any_of(graph.links_of(node.record.name), leads_to_suspect));
}

std::vector<std::string> optics_of(const Fabric& fabric, const Link& link) {
  std::vector<std::string> lines;
  for (const Port* end : {&link.near, &link.far}) {
    if (const std::string* read = fabric.optics.of(*end))
      lines.push_back(fmt::format("Optics of {}: {}", end->str(), *read));
  }
  return lines;
}

bool awaits_survey(const Fleet& fleet, const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident || !fleet.settings.fabric.enabled || fleet.fabric.surveys.surveyed_from() >= incident->opened)
    return false;
  const std::vector<Signal>& evidence = incident->fault.evidence;
  if (std::ranges::count(evidence, from_fabric, &Signal::file) > 0) return false;
  return std::ranges::any_of(suspect_links(fleet, node), [](const Link* each) { return observed(each->source); });
}

std::optional<Blocker> blocker_in_fabric(const Fleet& fleet, const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident) return std::nullopt;
  const bool of_network = incident->fault.component.kind == ComponentKind::network;
  if (!of_network && incident->fault.signature != unreachable_signature) return std::nullopt;
  const Graph& graph = fleet.fabric.graph();
  for (const Graph::Index link : graph.links_of(node.record.name)) {
    const auto suspect = fleet.fabric.incidents.suspects().find(graph.links()[link].near.device);
    if (suspect != fleet.fabric.incidents.suspects().end() && (of_network || suspect->second == "switch-down"))
      return Blocker{fmt::format("the repair of its switch {} [{}]", suspect->first, suspect->second)};
  }
  return awaits_survey(fleet, node) ? std::optional(Blocker{"a survey of the fabric"}) : std::nullopt;
}

std::string located(const Fleet& fleet, const std::string& device) {
  const std::string place = describe(fleet.placement_of(NodeName::parse(device).value_or(NodeName())).location);
  return place.empty() ? device : fmt::format("{} ({})", device, place);
}

std::string cable_between(const Fleet& fleet, const Link& link) {
  const auto end = [&](const Port& port) {
    if (port.device.empty()) return "the adapter " + port.guid;
    return (port.name.empty() ? "" : fmt::format("port {} of ", port.name)) + located(fleet, port.device);
  };
  return fmt::format("between {} and {}", end(link.near), end(link.far));
}

}  // namespace gpumend
