#pragma once

#include "catalog/catalog.h"

// What the commands that end in a verdict share.
namespace gpumend {

// A built-in one by its name, or else a file.
[[nodiscard]] Result<Profile> load_profile(const Catalog& catalog, const std::string& name);

[[nodiscard]] int exit_code(Verdict verdict);

}  // namespace gpumend
