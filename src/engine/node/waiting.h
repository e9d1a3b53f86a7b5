#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// What the node waits for. `what` is empty for a node with no incident.
[[nodiscard]] Blocker waiting_for(const Fleet& fleet, const Node& node, Time now);

// It changes with the node's fault and with every decision about it, but not when a repair merely moves on. So a
// command that gives the revision which a person saw can be refused if they saw something else.
[[nodiscard]] std::string revision_of(const NodeRecord& node);

}  // namespace gpumend
