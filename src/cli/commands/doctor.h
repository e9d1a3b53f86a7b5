#pragma once

#include <functional>
#include <vector>

#include "drivers/doctor_check.h"
#include "model/node_name.h"

namespace gpumend {

// `gpumend doctor`. `nodes` are host lists. Returns the exit code.
[[nodiscard]] int doctor(const std::function<Result<std::vector<DoctorCheck>>(const std::vector<NodeName>&)>& examine,
                         const std::vector<std::string>& nodes, bool json);

}  // namespace gpumend
