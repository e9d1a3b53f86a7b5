#pragma once

#include "store/store.h"

// Tells a clock that was set from time that has passed.
namespace gpumend {

// How much further the calendar has moved than time has really passed.
struct ClockGap {
  Duration by{};
  bool measured = true;  // or else nothing shows how much time has passed, and it counts as none
};

// Between what a store recorded and now: across a restart or a failover. The machine's uptime counts if it has not
// been restarted, and PostgreSQL's clock if that server has not. Where the two disagree, the shorter time counts.
[[nodiscard]] ClockGap clock_gap(const ClockReading& then, const ClockReading& now);

// Watches the clock while this process runs.
class ClockWatch {
 public:
  // Less than this is noise from reading two clocks, or does not matter. Small steps add up until they are reported.
  static constexpr Duration smallest_step = 1s;

  struct Now {
    Time time;
    Duration step{};  // since the last one that was reported
  };

  ClockWatch();
  [[nodiscard]] Now read();
  // It uses the clock as `read` last saw it, so that the store never records a step before the engine knows of it.
  [[nodiscard]] ClockReading reading() const;

 private:
  std::string boot_;
  Time booted_;  // by the calendar; only a step moves it
};

}  // namespace gpumend
