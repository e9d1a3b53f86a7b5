#include "engine/views/overview.h"

#include "base/overloaded.h"
#include "engine/fleet/expected_nodes.h"
#include "engine/node/absence.h"
#include "engine/node/node_view.h"
#include "engine/node/waiting.h"
#include "engine/views/fabric_views.h"
#include "engine/views/node_views.h"

namespace gpumend {
namespace {

bool stuck(const Fleet& fleet, const Node& node, const NodeIncident& incident, Time now) {
  if (node.policy->observes() || !node.live.scheduler.error().empty()) return true;
  const Duration waited = now - incident.phase_since;
  switch (incident.stage()) {
    case Stage::rejected: return true;
    case Stage::queued: return !blocker(Intent::plan, fleet, node, now);
    case Stage::planning: return waited >= stall_limit;
    case Stage::releasing: return waited >= stall_limit && !fleet.is_under(SuspensionKind::exclusion, node, now);
    case Stage::ticketed:
    case Stage::draining:
      return incident.is_draining() && incident.drain.first_eviction &&
             now - *incident.drain.first_eviction >= stall_limit;
    case Stage::validating:
      return !incident.validation()->obstacle.empty() ||
             (!incident.burn_in && waited >= node.policy->validation.timeout + node.policy->validation.soak);
    default: return false;
  }
}

}  // namespace

Overview overview_of(const Fleet& fleet, Time now) {
  Overview view{.time = now,
                .mode = std::string(name_of(fleet.settings.policy.mode)),
                .layout = fmt::format("{}-{}", fleet.started.time_since_epoch().count(), fleet.placings)};
  const auto count = [&](std::uint64_t gpus, bool available) {
    ++view.nodes;
    view.gpus += gpus;
    view.gpus_available += available ? gpus : 0;
  };
  for (const auto& [name, node] : fleet.nodes) {
    if (const std::optional<Absence> absence = shown_absence(node.record)) {
      ++view.absent[state_of(*absence)];
      continue;
    }
    count(retired(node.record) ? 0 : node.place.gpus, !out_of_service(node.record));
    if (const auto& incident = node.record.incident) {
      const Blocker wait = waiting_for(fleet, node, now);
      view.incidents.push_back({name, state_of(*incident), incident->opened, incident->fault.signature,
                                incident->fault.summary, wait.what, wait.until, stuck(fleet, node, *incident, now)});
    }
    if (retired(node.record)) continue;
    const Presence agent = presence(fleet, node, now);
    if (agent == Presence::stale) view.stale.push_back(name);
    if (agent == Presence::missing) view.missing.push_back(name);
    if (agent == Presence::reporting && !node.live.agent.log_problem.empty()) view.blind.push_back(name);
  }
  for (const auto& [name, due] : fleet.expected_nodes.absent) {
    if (fleet.nodes.contains(name)) continue;
    count(fleet.placement_of(name).gpus, true);
    view.missing.push_back(name);
  }
  return view;
}

std::vector<Placement> places_in(const Fleet& fleet) {
  std::vector<Placement> places;
  places.reserve(fleet.nodes.size());
  for (const auto& [name, node] : fleet.nodes) {
    if (!shown_absence(node.record)) places.push_back(node.place);
  }
  const std::ptrdiff_t enrolled = std::ssize(places);
  for (const auto& [name, due] : fleet.expected_nodes.absent) {
    if (!fleet.nodes.contains(name)) places.push_back(fleet.placement_of(name));
  }
  std::ranges::inplace_merge(places, places.begin() + enrolled, {}, &Placement::node);
  return places;
}

std::vector<Explanation> approvals_in(const Fleet& fleet, std::uint64_t after, std::size_t limit, Time now) {
  const auto asks = [](const Incident& incident) {
    return incident.repair && incident.repair->state == RepairState::awaiting_approval;
  };
  std::vector<Explanation> all;
  const auto add_if_it_asks = Overloaded{[&](const NodeName& name) {
                                           const Node& node = fleet.nodes.at(name);
                                           if (asks(*node.record.incident)) all.push_back(explain(fleet, node, now));
                                         },
                                         [&](FabricFaultId link) {
                                           const LinkIncident& fault = fleet.fabric.incidents.open().at(link.id);
                                           if (asks(fault)) all.push_back(explain_fault(fleet, fault));
                                         }};
  const auto& open = fleet.index().open_repairs();
  for (auto at = open.upper_bound(after); at != open.end() && all.size() < limit; ++at)
    std::visit(add_if_it_asks, at->second);
  return all;
}

}  // namespace gpumend
