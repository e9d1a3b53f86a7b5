#pragma once

#include <stop_token>

#include "drivers/executor.h"
#include "platform/clock.h"

namespace gpumend {

// What bounds one call to a BMC, which may be made of many requests and waits.
struct CallLimits {
  Instant deadline;      // no request or wait goes past it
  Instant retry_until;   // a busy BMC is not asked again after it
  Duration timeout{};    // of one request
  Duration poll{};       // the least time before the same question is asked again
  std::stop_token stop;  // cuts short a read or a wait, but never a write
  LastCheck last_check;  // empty for a write that is needed whatever has changed, such as turning the power back on

  // How long the next request may take. It is zero once the deadline has passed.
  [[nodiscard]] Duration request_timeout() const;
  // Call it just before each write, and before each repeat of one.
  [[nodiscard]] Result<> allow_write() const;
  // Waits for `poll`, or for longer if the BMC asked for that. It returns false at once if there is no time to retry.
  [[nodiscard]] bool wait_to_retry(Duration asked_for = {}) const;
  // Waits in the same way, but only until `end`. It returns false if that has already come.
  [[nodiscard]] bool wait_to_poll(Instant end, Duration asked_for = {}) const;
};

}  // namespace gpumend
