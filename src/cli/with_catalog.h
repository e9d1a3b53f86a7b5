#pragma once

#include <functional>

#include "catalog/catalog.h"
#include "terminal/terminal.h"

namespace gpumend {

// Runs a command that needs the built-in catalog, and returns its exit code.
[[nodiscard]] inline int with_catalog(const std::function<int(const Catalog&)>& command) {
  const auto catalog = Catalog::built_in();
  return catalog ? command(*catalog) : complain(catalog.error(), exit_usage);
}

}  // namespace gpumend
