#pragma once

#include <filesystem>
#include <string>

#include "base/result.h"

// Backs up, restores and audits a store without a running controller. Each function returns the audit of what it read
// or wrote, as the API's JSON.
namespace gpumend {

// With no configuration, the store is where `gpumend serve` without one keeps it.
[[nodiscard]] Result<std::string> back_up(const std::filesystem::path& config, const std::filesystem::path& file);
// The fleet is left paused: what was done since the backup is not in it, and must not be done again unseen.
[[nodiscard]] Result<std::string> restore(const std::filesystem::path& config, const std::filesystem::path& file,
                                          const std::string& actor);
// Of `file` if it is given, and else of the configuration's store. `anchor` may be empty.
[[nodiscard]] Result<std::string> audit_store(const std::filesystem::path& config, const std::filesystem::path& file,
                                              const std::string& anchor);

}  // namespace gpumend
