#include "drivers/bmc/call_limits.h"

#include <algorithm>

namespace gpumend {

Duration CallLimits::request_timeout() const {
  return std::clamp(std::chrono::floor<Duration>(deadline - steady_clock()), Duration{}, timeout);
}

Result<> CallLimits::allow_write() const {
  if (auto checked = last_check ? last_check() : Result<>(); !checked) return checked;
  if (stop.stop_requested()) return fail("the controller stopped");
  if (request_timeout() == Duration{}) return fail("its BMC answered too slowly");
  return {};
}

bool CallLimits::wait_to_retry(Duration asked_for) const {
  const Duration wait = std::max(poll, asked_for);
  return steady_clock() + wait <= std::min(retry_until, deadline) && sleep_for(wait, stop);
}

bool CallLimits::wait_to_poll(Instant end, Duration asked_for) const {
  const auto left = std::chrono::ceil<Duration>(std::min(end, deadline) - steady_clock());
  return left > Duration{} && sleep_for(std::min(std::max(poll, asked_for), left), stop);
}

}  // namespace gpumend
