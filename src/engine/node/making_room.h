#pragma once

#include "engine/fleet/fleet.h"

// When `out_of_service` is full, a faulty node comes before a degraded one. The degraded node goes back into service to
// wait its turn, as it would have done had its fault come second. Internal to the engine.
namespace gpumend {

// Whether it is out only for degraded parts, and nothing has been done about them yet.
[[nodiscard]] bool can_make_room(const NodeRecord& node);

// The node whose place `faulty` is to take: one that is giving its place up already, or else the one that loses least
// by it. None of `taken`, and none unless room is all that `faulty` waits for.
[[nodiscard]] const Node* node_to_make_room(const Fleet& fleet, const Node& faulty, const std::set<NodeName>& taken,
                                            Time now);

}  // namespace gpumend
