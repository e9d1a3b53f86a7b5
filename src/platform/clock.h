#pragma once

#include <stop_token>

#include "base/time.h"

namespace gpumend {

[[nodiscard]] inline Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// For deadlines within one process, which a stepped clock must not move.
using Instant = std::chrono::steady_clock::time_point;
[[nodiscard]] inline Instant steady_clock() { return std::chrono::steady_clock::now(); }

// How long this machine has been up, time asleep included. Setting the clock does not move it.
[[nodiscard]] Duration uptime();
// Differs at each start of this machine. A container has its host's. Empty if it cannot be read.
[[nodiscard]] std::string own_boot_id();

// Returns false if a stop cut it short.
bool sleep_for(Duration time, const std::stop_token& stop);

// As poll(2) wants it: not negative, and rounded up so that the deadline has passed on waking.
[[nodiscard]] inline int milliseconds_until(Instant deadline, Duration at_most) {
  const Instant now = steady_clock();
  if (deadline <= now) return 0;
  return static_cast<int>(std::min(std::chrono::ceil<Duration>(deadline - now), at_most).count());
}

}  // namespace gpumend
