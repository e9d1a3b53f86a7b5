#pragma once

#include "base/time.h"

namespace gpumend {

// A call to the outside that has not been answered.
struct PendingCall {
  std::uint64_t id = 0;
  Time made;
  Time expires;
};

}  // namespace gpumend
