#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace gpumend {

struct DiagnoseOptions {
  std::vector<std::string> paths;  // files, folders or "-"; none means standard input
  std::string profile;             // a name or a file
  std::string report;
  bool json = false;
};

// Returns the exit code.
[[nodiscard]] int diagnose(const Catalog& catalog, const DiagnoseOptions& options);

}  // namespace gpumend
