#pragma once

#include "engine/fleet/fleet.h"
#include "engine/refusal.h"

// What follows from a node's being powered down, deleted or removed.
namespace gpumend {

// For a command that needs the node to be in the fleet.
[[nodiscard]] Reply require_not_gone(const NodeRecord& node);

// What the node's absence holds back, if anything.
[[nodiscard]] std::optional<Blocker> blocker_of_absence(Intent intent, const Fleet& fleet, const Node& node, Time now);

// Says in sentences why the node is absent.
[[nodiscard]] std::string describe_absence(const NodeRecord& node);

// The absence that lists give as the node's state. A node that is powered down with an incident shows the incident.
[[nodiscard]] std::optional<Absence> shown_absence(const NodeRecord& node);
[[nodiscard]] NodeState state_of(Absence absence);

}  // namespace gpumend
