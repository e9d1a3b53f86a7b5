#include "engine/fleet/ladders.h"

#include "engine/fleet/hosts.h"
#include "policy/learning.h"

namespace gpumend {

Executors executors_for(const Fleet& fleet, const Node& node, Time now) {
  Executors executors = fleet.settings.executors;
  if (executors.contains(Action::migrate) && !fleet.free_spare(node, now)) executors.erase(Action::migrate);
  for (const auto& [action, kind] : fleet.settings.executor_kinds) {
    if (!why_unreachable(fleet, node, action, now).empty()) executors.erase(action);
  }
  return executors;
}

std::vector<Action> ladder_for(const Fleet& fleet, const Node& node, Time now) {
  const NodeIncident& incident = *node.record.incident;
  return best_ladder({incident.fault.signature, node.place.model}, incident.fault.ladder, incident.explores,
                     fleet.track_record, executors_for(fleet, node, now), *node.policy);
}

Action rung_for(const Fleet& fleet, const Node& node, Time now) {
  return next_rung(ladder_for(fleet, node, now), tried_against(node.record.incident->fault, node.record.attempts));
}

}  // namespace gpumend
