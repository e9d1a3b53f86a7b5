#pragma once

#include "server/config.h"
#include "yaml/document.h"

// Internal to the reading of the configuration.
namespace gpumend {

// Reads `scheduler` and `actions`. Returns whether there is a scheduler.
bool read_drivers(const yaml::Value& top, const std::filesystem::path& folder, Config& config);

// Reads `policy`, with its overrides. Settings that it does not name stay as they are.
void read_policies(const yaml::Value& value, const Catalog& catalog, Config& config);

}  // namespace gpumend
