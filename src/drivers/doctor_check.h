#pragma once

#include <string>

#include "base/result.h"

namespace gpumend {

// One thing that `gpumend doctor` tried, and what it found. A check never changes anything.
struct DoctorCheck {
  std::string subject;
  Result<std::string> found;
};

}  // namespace gpumend
