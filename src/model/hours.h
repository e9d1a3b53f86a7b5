#pragma once

#include "base/time.h"

namespace gpumend {

[[nodiscard]] inline double hours(Duration duration) {
  return std::chrono::duration<double, std::ratio<3600>>(duration).count();
}

}  // namespace gpumend
