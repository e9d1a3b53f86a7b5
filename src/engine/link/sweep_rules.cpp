#include "engine/link/sweep_rules.h"

#include "engine/link/symptoms.h"

namespace gpumend {
namespace {

constexpr std::size_t nodes_per_fault = 4;

}  // namespace

std::optional<std::string> why_no_sweeps(const Fleet& fleet, Time now) {
  if (!fleet.settings.fabric.sweeps) return "there is no 'sweep' under 'fabric' in the configuration";
  const std::string whole_fleet = scope_name(ScopeKind::fleet);
  const PolicyInForce policy{&fleet.settings.policy};
  const auto held =
      blocker(Intent::sweep, {.devices = {&whole_fleet, 1}, .policies = {&policy, 1}}, fleet.safeguards(now));
  return held ? std::optional("sweeps wait for " + held->what) : std::nullopt;
}

bool may_sweep(const Fleet& fleet, const IdleNode& idle, Time now) {
  if (fleet.blocker_of_bystander(Intent::sweep, idle.name, now)) return false;
  const auto found = fleet.nodes.find(idle.name);
  if (found == fleet.nodes.end()) return !idle.reserved && fleet.placement_of(idle.name).gpus > 0;
  const Node& node = found->second;
  const bool reserved_for_validation = idle.reserved && !fleet.fabric.tests.unknown_reservations.contains(idle.name);
  return reserved_for_validation ? awaits_sweep(node.record) : !node.record.incident;
}

std::map<NodeName, std::string> nodes_due(const Fleet& fleet, const std::vector<IdleNode>& idle, Time now) {
  const Fabric& fabric = fleet.fabric;
  const auto every = fleet.settings.fabric.sweeps.value_or(FabricSettings::Sweeps()).every;
  const auto rested = [&](const NodeName& name, Duration pause) { return fabric.sweeps.has_rested(name, pause, now); };
  std::map<NodeName, std::string> due;
  for (const IdleNode& node : idle) {
    const Coverage* covered = fabric.coverage.find(node_coverage(node.name));
    // A failure that nothing has explained is looked at again sooner.
    const auto unexplained = [&] { return !covered->passed && fabric.incidents.suspects().empty(); };
    const bool stale = every && (covered == nullptr || covered->tested <= now - *every || unexplained());
    if (stale && rested(node.name, *every / tries_per_period)) due[node.name];
    const std::string* why = fabric.sweeps.why_wanted(node.name);
    if (why != nullptr && rested(node.name, fleet.settings.fabric.every)) due[node.name] = *why;
  }
  const Graph& graph = fabric.graph();
  for (const auto& [id, fault] : fabric.incidents.open()) {
    if (!fault.in<phase::Validating>() || !fault.sound_since || crossed_since(fabric, fault, fault.phase_since))
      continue;
    std::set<Graph::Index> layers;
    for (const std::string& name : fault.switches) layers.insert(graph.layer_of(name));
    for (const std::string& link : fault.links) {
      if (const auto index = graph.find_link(link); index != Graph::none) layers.insert(graph.layer_below(index));
    }
    std::size_t taken = 0;
    for (const IdleNode& node : idle) {
      const auto over = graph.layers_over(graph.links_of(node.name));
      const bool fresh =
          fabric.sweeps.attempted(node.name) < fault.phase_since || rested(node.name, fleet.settings.fabric.every);
      const bool is_its = fault.link && fault.link->to_host
                              ? fault.link->node == node.name
                              : std::ranges::any_of(over, [&](Graph::Index each) { return layers.contains(each); });
      if (is_its && fresh && taken++ < nodes_per_fault) due[node.name] = fmt::format("to validate fault {}", id);
    }
  }
  return due;
}

}  // namespace gpumend
