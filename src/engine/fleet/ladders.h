#pragma once

#include "engine/fleet/fleet.h"

// Which repairs a node can have, and which comes next.
namespace gpumend {

// The executors that can reach this node. `migrate` is among them only while there is a spare for it.
[[nodiscard]] Executors executors_for(const Fleet& fleet, const Node& node, Time now);

// The rungs that the fault of the node's incident would climb, after learning. The node must have an incident.
[[nodiscard]] std::vector<Action> ladder_for(const Fleet& fleet, const Node& node, Time now);

// The first of those that has not been tried.
[[nodiscard]] Action rung_for(const Fleet& fleet, const Node& node, Time now);

}  // namespace gpumend
