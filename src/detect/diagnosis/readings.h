#pragma once

#include <span>
#include <vector>

#include "catalog/catalog.h"
#include "model/reading.h"

namespace gpumend {

// Turns what tools measured on one node into signals. Harmless oddities become signals too, whose verdict is healthy.
// Without a profile, only what would be wrong on any node is a fault.
[[nodiscard]] std::vector<Signal> judge_readings(const Catalog& catalog, std::span<const Reading> readings,
                                                 const Profile* profile);

}  // namespace gpumend
