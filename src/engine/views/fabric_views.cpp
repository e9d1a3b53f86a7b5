#include "engine/views/fabric_views.h"

#include <algorithm>

#include "engine/node/waiting.h"
#include "engine/views/node_views.h"

namespace gpumend {
namespace {

// What sweeps should cover, and how many cables or nodes each name stands for.
std::map<std::string, std::size_t> to_cover(const Fleet& fleet) {
  std::map<std::string, std::size_t> all;
  for (const auto& [name, node] : fleet.nodes) {
    if (counts_in_fleet(node.record)) all[node_coverage(name)] = 1;
  }
  for (const auto& [name, due] : fleet.expected_nodes.absent) all[node_coverage(name)] = 1;
  const Graph& graph = fleet.fabric.graph();
  for (Graph::Index layer = 0; layer < graph.layers().size(); ++layer) {
    for (const Graph::Index index : graph.layers()[layer].uplinks) {
      const Link& link = graph.links()[index];
      ++all[uplink_coverage(graph.layer_of(link.near.device) == layer ? link.near.device : link.far.device)];
    }
  }
  return all;
}

Coverage coverage_of(const Fleet& fleet, const std::string& name) {
  const Coverage* found = fleet.fabric.coverage.find(name);
  return found == nullptr ? Coverage{name} : *found;
}

// What a survey sees in it, or else the open fault that names it.
std::string trouble_of(const Fabric& fabric, const std::string& link) {
  if (const Trouble* trouble = fabric.watch.trouble(link))
    return trouble->signature + (trouble->detail.empty() ? "" : ": " + trouble->detail);
  for (const auto& [id, fault] : fabric.incidents.open()) {
    if (std::ranges::count(fault.links, link) > 0) return fmt::format("{} (fault {})", fault.signature, id);
  }
  return "";
}

std::size_t count_troubled(const Fabric& fabric) {
  std::set<std::string> links;
  for (const auto& [id, trouble] : fabric.watch.troubles()) links.insert(id);
  for (const auto& [id, fault] : fabric.incidents.open()) links.insert(fault.links.begin(), fault.links.end());
  return links.size();
}

Explanation about_switch(const Fleet& fleet, const NodeName& name) {
  return {.node = name,
          .is_switch = true,
          .policy = fmt::format("mode {}", fleet.settings.policy.mode),
          .place = fleet.placement_of(name)};
}

}  // namespace

FabricSummary summarize_fabric(const Fleet& fleet, Time now) {
  const Fabric& fabric = fleet.fabric;
  FabricSummary summary{.surveyed = fabric.surveys.surveyed_from(),
                        .links = fabric.links().size(),
                        .troubled_links = count_troubled(fabric),
                        .open_faults = fabric.incidents.open().size(),
                        .problems = fabric.map.problems()};
  if (!fleet.settings.fabric.enabled) summary.problems.emplace_back("the configuration has no 'fabric' section");
  for (const Graph::Layer& layer : fabric.graph().layers()) summary.switches += layer.switches.size();
  if (fabric.tests.running) summary.running_test = fabric.tests.running->test.id;
  // A node is swept some time after it falls due, and only when it is idle.
  const auto every = fleet.settings.fabric.sweeps.value_or(FabricSettings::Sweeps{.every = {}}).every;
  for (const auto& [name, count] : to_cover(fleet)) {
    const bool of_node = name.starts_with("node:");
    const std::optional<Time> tested = coverage_of(fleet, name).tested;
    (of_node ? summary.nodes : summary.uplinks) += count;
    if (tested && (!every || *tested > now - (2 * *every)))
      (of_node ? summary.nodes_covered : summary.uplinks_covered) += count;
  }
  return summary;
}

std::vector<LinkSummary> list_links(const Fleet& fleet, const LinkQuery& query) {
  const Fabric& fabric = fleet.fabric;
  std::vector<LinkSummary> page;
  for (auto at = fabric.links().upper_bound(query.after); at != fabric.links().end() && page.size() < query.limit;
       ++at) {
    const auto& [id, link] = *at;
    if (!query.device.empty() && link.near.device != query.device && link.far.device != query.device) continue;
    LinkSummary each{.id = id, .link = link, .counters = fabric.watch.totals(link)};
    each.trouble = trouble_of(fabric, id);
    if (query.only_troubled && each.trouble.empty() && link.state == LinkState::up && each.counters.empty()) continue;
    const Graph::Index layer = fabric.graph().layer_below(fabric.graph().find_link(id));
    if (link.node) each.tested = coverage_of(fleet, node_coverage(*link.node)).tested;
    if (!link.to_host && layer != Graph::none)
      each.tested = coverage_of(fleet, uplink_coverage(fabric.graph().layers()[layer].switches.front())).tested;
    page.push_back(std::move(each));
  }
  return page;
}

std::vector<Coverage> list_coverage(const Fleet& fleet, const std::string& after, std::size_t limit) {
  const auto all = to_cover(fleet);
  std::vector<Coverage> page;
  for (auto at = all.upper_bound(after); at != all.end() && page.size() < limit; ++at)
    page.push_back(coverage_of(fleet, at->first));
  return page;
}

Explanation explain_fault(const Fleet& fleet, const LinkIncident& fault) {
  const Signature& known = *fleet.catalog->find(fault.signature);
  Explanation why = about_switch(fleet, fault.device);
  why.since = fault.opened;
  why.because = fmt::format("{} [{}].", fault.summary, fault.signature);
  why.waiting_for = fault.waiting_for;
  why.ladder = known.ladder;
  why.tried = fault.tried;
  why.repair = fault.repair;
  if (fault.ticket) why.ticket = fault.ticket->id;
  why.signature = fault.signature;
  why.summary = fault.summary;
  why.component = {.kind = ComponentKind::network, .name = subject_of(fault)};
  why.meaning = known.explanation;
  for (const std::string& line : fault.evidence) why.evidence.push_back({.signature = fault.signature, .text = line});
  if (!fault.last_failure.empty())
    why.evidence.push_back({.signature = fault.signature, .text = "The last try failed: " + fault.last_failure});
  if (!fault.repair || fault.repair->state != RepairState::awaiting_approval) return why;
  why.until = fault.repair->deadline;
  for (const Action action : {fault.repair->action, Action::ticket})
    why.choices.push_back(choice_of(fleet, fault.signature, action));
  return why;
}

std::optional<Explanation> explain_switch(const Fleet& fleet, const NodeName& name) {
  Explanation why = about_switch(fleet, name);
  std::vector<std::string> faults;
  for (const auto& [id, fault] : fleet.fabric.incidents.open()) {
    if (fault.device != name && (!fault.link || fault.link->far.device != name.str())) continue;
    faults.push_back(
        fmt::format("Fault {}: {} [{}]; it waits for {}.", id, fault.summary, fault.signature, fault.waiting_for));
    if (!why.repair || fault.repair) why = explain_fault(fleet, fault);
  }
  why.node = name;
  why.place = fleet.placement_of(name);
  why.waiting_for.clear();  // `because` has it for each fault
  const auto is_its = [&](const auto& each) { return each.second.device == name; };
  if (faults.empty() && fleet.fabric.graph().layer_of(name.str()) == Graph::none &&
      std::ranges::none_of(fleet.fabric.incidents.last_closed(), is_its))
    return std::nullopt;
  why.because = faults.empty() ? "It is a switch, and has no open fault." : "It is a switch. " + join(faults, " ");
  return why;
}

}  // namespace gpumend
