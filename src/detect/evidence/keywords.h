#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace gpumend {

// Every line that can matter holds one of these words, or follows such a line in a tool's output.
[[nodiscard]] std::vector<std::string> keywords(const Catalog& catalog);

}  // namespace gpumend
