#pragma once

#include <string>

#include "base/result.h"

namespace gpumend {

// One thing that `gpumend doctor` tried, and what it found. A check never changes anything.
struct DoctorCheck {
  std::string subject;
  Result<std::string> found;
  // Repairs work, but less well than they could. `found` then says why, and what to change.
  bool warning = false;
};

}  // namespace gpumend
