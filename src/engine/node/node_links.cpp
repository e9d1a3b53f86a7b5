#include "engine/node/node_links.h"

#include <algorithm>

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
  const Graph& graph = fleet.fabric.graph;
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

bool awaits_sweep(const NodeRecord& node) {
  return node.incident && node.incident->stage == Stage::validating &&
         node.incident->validation.proof == FabricValidation::sweep;
}

bool awaits_survey(const Fleet& fleet, const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident || !fleet.settings.fabric.enabled || fleet.fabric.surveyed_from >= incident->opened) return false;
  const std::vector<Signal>& evidence = incident->fault.evidence;
  if (std::ranges::count(evidence, from_fabric, &Signal::file) > 0) return false;
  return std::ranges::any_of(suspect_links(fleet, node), [](const Link* each) { return observed(each->source); });
}

std::optional<Blocker> blocker_in_fabric(const Fleet& fleet, const Node& node) {
  const auto& incident = node.record.incident;
  if (!incident) return std::nullopt;
  const bool of_network = incident->fault.component.kind == ComponentKind::network;
  if (!of_network && incident->fault.signature != unreachable_signature) return std::nullopt;
  const Graph& graph = fleet.fabric.graph;
  for (const Graph::Index link : graph.links_of(node.record.name)) {
    const auto suspect = fleet.fabric.suspects.find(graph.links()[link].near.device);
    if (suspect != fleet.fabric.suspects.end() && (of_network || suspect->second == "switch-down"))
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
