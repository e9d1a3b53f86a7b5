#pragma once

#include "drivers/driver.h"

namespace gpumend {

// `via: agent`. It has no executor, because the engine puts the action in the orders that the node's agent fetches.
[[nodiscard]] std::unique_ptr<Driver> make_agent_driver();

}  // namespace gpumend
