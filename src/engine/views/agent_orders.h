#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// The answer to each of the agent's reports.
[[nodiscard]] AgentOrders orders_for(const Fleet& fleet, const Node& node);

}  // namespace gpumend
