#pragma once

#include "server/config.h"
#include "yaml/document.h"

// Internal to the reading of the configuration.
namespace gpumend {

// Reads `scheduler` and `actions`. Returns whether there is a scheduler.
bool read_drivers(const yaml::Value& top, const std::filesystem::path& folder, Config& config);

// Changes only the settings that `value` names.
void read_policy(const yaml::Value& value, const Catalog& catalog, Policy& policy);

}  // namespace gpumend
