#pragma once

#include <string>
#include <vector>

#include "drivers/redfish/service.h"

namespace gpumend {

// The latest entries of every log of the BMC and of these systems, as one collection that `gpumend diagnose` reads.
[[nodiscard]] Result<std::string> read_redfish_logs(RedfishService& service, const std::vector<std::string>& systems,
                                                    const CallLimits& limits);

}  // namespace gpumend
