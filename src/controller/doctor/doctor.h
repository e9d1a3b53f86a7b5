#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "drivers/doctor_check.h"
#include "model/node_name.h"

namespace gpumend {

// Tries every driver and permission of the configuration, as this user on this machine, and changes nothing.
// With `only`, BMCs and hypervisors are tried for those nodes alone.
[[nodiscard]] Result<std::vector<DoctorCheck>> examine_site(const std::optional<std::filesystem::path>& config_file,
                                                            const std::vector<NodeName>& only);

}  // namespace gpumend
