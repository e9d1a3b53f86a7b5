#pragma once

#include "drivers/doctor_check.h"
#include "engine/state.h"

namespace gpumend {

// Reports which nodes could not be validated after a repair, judging by what their agents last reported. A cause that
// many nodes share is named once.
[[nodiscard]] std::vector<DoctorCheck> check_validation(const std::vector<PackedHealth>& records);

}  // namespace gpumend
