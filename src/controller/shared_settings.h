#pragma once

#include "controller/config/config.h"

// The settings that decide what may be done to the fleet. Controllers that share a PostgreSQL keep those in force in
// it, so that a failover changes none. How a controller reaches the scheduler, BMCs and people stays in its own file.
namespace gpumend {

[[nodiscard]] StoredSettings shared_settings_of(const Config& config);
[[nodiscard]] std::string digest_of(const StoredSettings& settings);
// In the configuration's words: "policy, inventory".
[[nodiscard]] std::string differences(const StoredSettings& one, const StoredSettings& other);

// Puts them in place of the file's own. An action is kept only if both have it. With another kind of scheduler the
// controller could not see the jobs, so it then only observes.
[[nodiscard]] Result<> impose(const StoredSettings& stored, const Catalog& catalog, Config& config);

enum class Occasion : std::uint8_t { coming_to_lead, reload, forced_reload };

// Whether a file that differs from the settings in force replaces them.
[[nodiscard]] bool file_wins(const SettingsStanding& standing, Occasion occasion);

}  // namespace gpumend
