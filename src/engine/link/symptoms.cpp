#include "engine/link/symptoms.h"

namespace gpumend {
namespace {

bool found_by_counters(const FabricFaultFacts& fault) {
  return fault.signature == "link-errors" || fault.signature == "link-flapping";
}

}  // namespace

bool is_dark(const Fabric& fabric, const std::string& name) {
  std::size_t down = 0;
  for (const Graph::Index index : fabric.graph().links_at(name)) {
    const Link& link = fabric.graph().links()[index];
    if (!observed(link.source)) continue;
    if (link.state == LinkState::up) return false;
    // One host that has lost its neighbour says little of the switch.
    if (link.state == LinkState::down) down += link.source == LinkSource::lldp ? 1 : 2;
  }
  return down >= 2;
}

std::vector<Graph::Index> troubled_at(const Fleet& fleet, const std::string& name, bool only_unclaimed) {
  std::vector<Graph::Index> troubled;
  for (const Graph::Index index : fleet.fabric.graph().links_at(name)) {
    const Link& link = fleet.fabric.graph().links()[index];
    const Trouble* trouble = fleet.fabric.watch.trouble(link.id());
    if (trouble == nullptr) continue;
    if (link.state == LinkState::down && link.to_host) {
      const auto node = link.node ? fleet.nodes.find(*link.node) : fleet.nodes.end();
      if (node == fleet.nodes.end() || node->second.live.agent.heard < trouble->since) continue;
    }
    const auto is_its = [&](const auto& each) { return each.second.link && each.second.link->id() == link.id(); };
    const std::string& other = link.near.device == name ? link.far.device : link.near.device;
    const bool claimed = std::ranges::any_of(fleet.fabric.incidents.open(), is_its) ||
                         fleet.fabric.reported.contains(link.id()) ||
                         (!link.to_host && fleet.fabric.incidents.suspects().contains(other));
    if (!only_unclaimed || !claimed) troubled.push_back(index);
  }
  return troubled;
}

bool is_burst(const Fleet& fleet, const std::string& name, std::size_t troubled) {
  return troubled >= fleet.settings.policy.breaker.min_nodes &&
         100.0 * static_cast<double>(troubled) >=
             fleet.settings.policy.breaker.share * static_cast<double>(fleet.fabric.graph().links_at(name).size());
}

Symptom symptom_of(const Fleet& fleet, const FabricFaultFacts& fault) {
  using enum Symptom::Kind;
  const Fabric& fabric = fleet.fabric;
  if (fault.link) {
    const auto link = fabric.links().find(fault.link->id());
    if (link == fabric.links().end()) return {gone};  // its ends now have other cables
    if (const Trouble* trouble = fabric.watch.trouble(link->first))
      return {present, trouble->detail.empty() ? "the link is down" : trouble->detail};
    return {link->second.state == LinkState::up && (!found_by_counters(fault) || fabric.watch.counting()) ? gone
                                                                                                          : unknown};
  }

  const std::string& name = fault.device.str();
  if (is_dark(fabric, name)) return {present, "the switch cannot be reached"};
  const auto links = fabric.graph().links_at(name);
  const auto is_up = [&](Graph::Index each) { return fabric.graph().links()[each].state == LinkState::up; };
  if (!links.empty() && std::ranges::none_of(links, is_up)) return {unknown};
  const std::size_t troubled = troubled_at(fleet, name, false).size();
  if (fault.signature != "switch-failing" || !is_burst(fleet, name, troubled)) return {gone};
  return {present, fmt::format("{} links are in trouble", troubled)};
}

bool has_cleared(const Fleet& fleet, const FabricFaultFacts& fault, Time now) {
  if (found_by_counters(fault) && !fleet.fabric.watch.has_seen_whole_windows(subject_of(fault), now)) return false;
  return symptom_of(fleet, fault).gone();
}

bool is_disabled_by_others(const Fabric& fabric, const FabricFaultFacts& fault) {
  const auto link = fabric.links().find(subject_of(fault));
  return !fault.disabled && fabric.surveys.shows_last_port_change() && link != fabric.links().end() &&
         link->second.state == LinkState::disabled;
}

bool crossed_since(const Fabric& fabric, const FabricFaultFacts& fault, Time time) {
  const Graph& graph = fabric.graph();
  std::vector<Graph::Index> links;
  links.reserve(fault.links.size());
  for (const std::string& id : fault.links) links.push_back(graph.find_link(id));
  for (const std::string& name : fault.switches) std::ranges::copy(graph.links_at(name), std::back_inserter(links));
  std::erase(links, Graph::none);
  return links.empty() || std::ranges::any_of(links, [&](Graph::Index index) {
           const Link& link = graph.links()[index];
           const Graph::Index layer = graph.layer_below(index);
           if (link.to_host) return link.node && fabric.coverage.passed_since(node_coverage(*link.node), time);
           return layer == Graph::none ||
                  fabric.coverage.passed_since(uplink_coverage(graph.layers()[layer].switches.front()), time);
         });
}

bool is_unseen(const Fabric& fabric, const FabricFaultFacts& fault) {
  const auto link = fabric.links().find(subject_of(fault));
  return link != fabric.links().end() && link->second.state == LinkState::unseen;
}

}  // namespace gpumend
