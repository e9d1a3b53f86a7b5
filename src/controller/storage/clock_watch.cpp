#include "controller/storage/clock_watch.h"

#include "platform/clock.h"

namespace gpumend {
namespace {

// The calendar time and the uptime, read again if the thread was held up between the two.
std::pair<Time, Duration> read_both_clocks() {
  while (true) {
    const Duration before = uptime();
    const Time time = wall_clock();
    if (uptime() - before < ClockWatch::smallest_step / 10) return {time, before};
  }
}

}  // namespace

ClockGap clock_gap(const ClockReading& then, const ClockReading& now) {
  std::optional<Duration> passed;
  const auto consider = [&](Duration time) {
    if (time >= Duration{}) passed = std::min(passed.value_or(time), time);
  };
  if (!now.boot.empty() && now.boot == then.boot) consider(now.uptime - then.uptime);
  if (now.database_started != 0 && now.database_started == then.database_started)
    consider(now.database_time - then.database_time);
  const Duration by = now.time - then.time - passed.value_or(Duration{});
  return {std::chrono::abs(by) < ClockWatch::smallest_step ? Duration{} : by, passed.has_value()};
}

ClockWatch::ClockWatch() : boot_(own_boot_id()) {
  const auto [time, up] = read_both_clocks();
  booted_ = time - up;
}

ClockWatch::Now ClockWatch::read() {
  const auto [time, up] = read_both_clocks();
  const Duration step = time - up - booted_;
  if (std::chrono::abs(step) < smallest_step) return {time};
  booted_ += step;
  return {time, step};
}

ClockReading ClockWatch::reading() const {
  const Duration up = uptime();
  return {booted_ + up, boot_, up};
}

}  // namespace gpumend
