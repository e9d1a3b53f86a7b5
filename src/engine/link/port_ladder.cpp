#include "engine/link/port_ladder.h"

namespace gpumend {

std::vector<NodeName> nodes_behind(const Fabric& fabric, const FabricFaultFacts& fault) {
  const Graph& graph = fabric.graph();
  const Graph::Index index = graph.find_link(subject_of(fault));
  if (index == Graph::none) return {};
  if (const Link& link = graph.links()[index]; link.to_host)
    return link.node ? std::vector{*link.node} : std::vector<NodeName>();
  if (graph.layer_below(index) != Graph::none) return graph.nodes_under(graph.layer_below(index));
  std::set<NodeName> all;
  for (const Link& link : graph.links()) {
    if (link.node) all.insert(*link.node);
  }
  return {all.begin(), all.end()};
}

std::vector<PolicyInForce> policies_for(const Fleet& fleet, const FabricFaultFacts& fault) {
  std::vector<PolicyInForce> all{{&fleet.settings.policy}};
  if (fleet.settings.overrides.empty()) return all;
  for (const PolicyInForce& each : fleet.policies_of(nodes_behind(fleet.fabric, fault))) {
    if (each.group != nullptr) all.push_back(each);
  }
  return all;
}

std::string why_left_up(const Fleet& fleet, const LinkIncident& fault, Action action) {
  const Graph::Index index = fleet.fabric.graph().find_link(subject_of(fault));
  const auto executor = fleet.settings.fabric.executors.find(action);
  if (index == Graph::none) return "it is no longer in the topology";
  const Link& link = fleet.fabric.graph().links()[index];
  if (executor == fleet.settings.fabric.executors.end() || !observed(link.source) ||
      (executor->second.only_infiniband && link.source != LinkSource::infiniband))
    return fmt::format("no {} is configured for it", action);
  std::set<std::string> out;
  for (const auto& [id, other] : fleet.fabric.incidents.open()) {
    if (other.disabled && id != fault.id) out.insert(subject_of(other));
  }
  return fleet.fabric.graph().why_needed(index, fleet.settings.fabric.min_capacity, out);
}

PortRung rung_for(const Fleet& fleet, const LinkIncident& fault) {
  const Links& links = fleet.fabric.links();
  const auto link = fault.link ? links.find(fault.link->id()) : links.end();
  if (link == links.end() || link->second.state >= LinkState::down || fault.disabled) return {};

  const Action heaviest = fault.tried.empty() ? Action::none : std::ranges::max(fault.tried);
  PortRung ticket;
  for (const Action action : fleet.catalog->find(fault.signature)->ladder) {
    if (action <= heaviest || !on_a_port(action)) continue;
    ticket.passed_over = why_left_up(fleet, fault, action);
    if (ticket.passed_over.empty()) return {action};
  }
  return ticket;
}

}  // namespace gpumend
