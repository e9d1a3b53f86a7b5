#pragma once

#include <span>
#include <string>

#include "model/health.h"

namespace gpumend {

// A node's checks, its last test, and its parts with their speeds.
[[nodiscard]] std::string health_text(const HealthRecord& record);

// What each node's burn-in found and what the node is made of, the failures first.
[[nodiscard]] std::string acceptance_text(std::span<const HealthRecord> records);

}  // namespace gpumend
