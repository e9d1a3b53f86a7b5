#pragma once

#include <set>

#include "engine/fleet/fleet.h"

namespace gpumend {

// When `out_of_service` is full, a faulty node comes before a degraded one. The degraded node goes back into service to
// wait its turn, as it would have done if its fault had come second.

// The node whose place `faulty` is to take: one that is giving its place up already, or else the one that loses least
// by it. It is none of `taken`. Null unless room is all that `faulty` waits for.
[[nodiscard]] const Node* node_to_make_room(const Fleet& fleet, const Node& faulty, const std::set<NodeName>& taken,
                                            Time now);

}  // namespace gpumend
