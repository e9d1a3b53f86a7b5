#pragma once

#include "engine/fleet/fleet.h"

// Internal to the engine.
namespace gpumend {

// The agent of a node in trouble reports often, since tasks ride on the answers.
constexpr Duration busy_heartbeat = 1s;

// The answer to each of the agent's reports.
[[nodiscard]] AgentOrders orders_for(const Fleet& fleet, const Node& node);

}  // namespace gpumend
