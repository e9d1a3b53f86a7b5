#pragma once

#include <string>

#include "catalog/catalog.h"

namespace gpumend {

// The first rung as something that a person can do by hand, with what it costs.
[[nodiscard]] std::string next_step(const Catalog& catalog, const Diagnosis& diagnosis);

}  // namespace gpumend
