#pragma once

#include <filesystem>
#include <optional>

#include "base/result.h"

namespace gpumend {

// Runs the controller until SIGINT or SIGTERM. With a wrong configuration it starts and writes nothing.
[[nodiscard]] Result<> serve(const std::optional<std::filesystem::path>& config_file);

// Reads the configuration as `serve` would, and reports its warnings.
[[nodiscard]] Result<> check_config(const std::optional<std::filesystem::path>& config_file);

}  // namespace gpumend
