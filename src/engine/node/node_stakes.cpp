#include "engine/node/node_stakes.h"

#include <fmt/ranges.h>

#include "engine/fleet/hosts.h"
#include "engine/fleet/ladders.h"

namespace gpumend {
namespace {

// Labels come only from the inventory, and partitions from the scheduler too.
bool lacks_facts_for_overrides(const Settings& settings, const Node& node) {
  const auto cannot_tell = [&](const PolicyOverride& each) {
    return !each.labels.empty() || node.place.partition.empty();
  };
  return !settings.inventory->contains(node.record.name) && std::ranges::any_of(settings.overrides, cannot_tell);
}

}  // namespace

bool evicts_bystanders(Action action) { return restarts_node(action) || action == Action::ticket; }

std::vector<std::string> eviction_losses_of(const Node& node, Action action) {
  const NodeStatus& status = node.status();
  std::vector<std::string> losses;
  if (action != Action::validate && patience(node.record.incident->fault, node.policy->wait_for_idle))
    losses = status.eviction_losses;
  if (evicts_bystanders(action))
    losses.insert(losses.end(), status.bystander_losses.begin(), status.bystander_losses.end());
  return losses;
}

Stakes stakes_of(const Fleet& fleet, const Node& node, Action action, const std::string& doubt_in_detectors) {
  const NodeIncident& incident = *node.record.incident;
  const Settings& settings = fleet.settings;
  const auto timeout = settings.executors.find(action);
  Proposal proposal{
      .signature = incident.fault.signature,
      .action = action,
      .in_catalog = fleet.catalog->find(incident.fault.signature) != nullptr,
      .gpus = node.place.gpus,
      .time_out = node.policy->validation.soak + (timeout == settings.executors.end() ? 0s : timeout->second),
      .doubt = incident.doubt.empty() && action != Action::validate ? doubt_in_detectors : incident.doubt,
      .controller_on = restarts_node(action) ? controller_on_host(fleet, node, action) : std::nullopt,
      .eviction_losses = eviction_losses_of(node, action)};
  if (proposal.doubt.empty() && lacks_facts_for_overrides(settings, node))
    proposal.doubt = "the node is not in the inventory, so it is not known which policy is meant for it";
  if (patience(incident.fault, node.policy->wait_for_idle)) proposal.interrupted = node.status().jobs;
  if (const Cordon& cordon = incident.cordon; cordon.is_foreign() && !node.status().automatic) {
    proposal.foreign_cordon =
        cordon.describe_holder() +
        (cordon.is_schedulers_own() ? ", and an approval lets gpumend lift that once the node is sound" : "");
  }

  std::vector<NodeName> disturbed{node.record.name};
  for (const NodeName& neighbour : neighbours_hit(fleet, node, action)) {
    proposal.gpus += fleet.placement_of(neighbour).gpus;
    disturbed.push_back(neighbour);
  }
  return {std::move(proposal), fleet.policies_of(disturbed)};
}

std::string describe_choice(const Fleet& fleet, const Node& node, Action action, Time now) {
  const Diagnosis& fault = node.record.incident->fault;
  std::string text = fmt::format("{} for {}", action, fault.signature);
  if (const auto spare = action == Action::migrate ? fleet.free_spare(node, now) : std::nullopt)
    text += ", to the next free spare, now " + spare->str();

  const std::vector<Action> tried = tried_against(fault, node.record.attempts);
  const Action without_learning = next_rung(runnable(fault.ladder, executors_for(fleet, node, now)), tried);
  if (action == rung_for(fleet, node, now) && without_learning != action)
    text += fmt::format(", leaving out {}, which has lately failed more often than worked", without_learning);
  if (!tried.empty()) text += fmt::format(", having tried {}", fmt::join(tried, ", "));
  return text;
}

}  // namespace gpumend
