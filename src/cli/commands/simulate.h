#pragma once

#include <cstdint>

#include "catalog/catalog.h"

namespace gpumend {

// Runs the simulator on `count` seeds from `first`. With `verbose` it prints each run's history. Returns the
// exit code.
[[nodiscard]] int simulate(const Catalog& catalog, std::uint64_t first, std::uint64_t count, bool verbose);

}  // namespace gpumend
