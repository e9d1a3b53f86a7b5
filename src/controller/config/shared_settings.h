#pragma once

#include "controller/config/config.h"

// The settings that decide what may be done to the fleet. Controllers that share a PostgreSQL keep those in force in
// it, so that a failover changes none. How a controller reaches the scheduler, BMCs and people stays in its own file.
namespace gpumend {

[[nodiscard]] StoredSettings shared_settings_of(const Config& config);
[[nodiscard]] std::string digest_of(const StoredSettings& settings);
// Names the keys of the configuration that differ, such as "policy, inventory".
[[nodiscard]] std::string differences(const StoredSettings& one, const StoredSettings& other);

// Replaces the file's settings in `config` with the stored ones. An action is kept only if both have it. If they name
// different kinds of scheduler, the controller cannot see the jobs, so its mode becomes observe.
[[nodiscard]] Result<> impose(const StoredSettings& stored, const Catalog& catalog, Config& config);

}  // namespace gpumend
