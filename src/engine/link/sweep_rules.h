#pragma once

#include "engine/fleet/fleet.h"
#include "engine/writes.h"

namespace gpumend {

// Which nodes may be swept, and when.

// Why no sweep may start at all, or none.
[[nodiscard]] std::optional<std::string> why_no_sweeps(const Fleet& fleet, Time now);
[[nodiscard]] bool may_sweep(const Fleet& fleet, const IdleNode& idle, Time now);
// The idle nodes that a test should take in now, each with the reason. A periodic sweep has no reason.
[[nodiscard]] std::map<NodeName, std::string> nodes_due(const Fleet& fleet, const std::vector<IdleNode>& idle,
                                                        Time now);

}  // namespace gpumend
