#pragma once

#include <functional>

#include "drivers/driver.h"

namespace gpumend {

// `gpumend doctor`. `nodes` are host lists. Returns the exit code.
[[nodiscard]] int doctor(const std::function<Result<std::vector<DoctorCheck>>(const std::vector<NodeName>&)>& examine,
                         const std::vector<std::string>& nodes, bool json);

}  // namespace gpumend
