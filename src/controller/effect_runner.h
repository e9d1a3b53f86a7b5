#pragma once

#include <functional>
#include <mutex>

#include "controller/effects/write_check.h"
#include "controller/lease.h"
#include "drivers/drivers.h"
#include "platform/workers.h"

namespace gpumend {

// Carries out the engine's effects on threads of its own, and hands each result to `deliver` there.
class EffectRunner {
 public:
  // No effect starts unless `lease` holds. A write goes out only if the engine, reached through `ask`, still wants it.
  EffectRunner(std::function<void(Event)> deliver, AskEngine ask, const Lease& lease);

  void run(Effect effect, const Drivers& drivers);
  // Stops every effect that is running or waiting, as if the process had ended. None of them delivers a result.
  void halt();

 private:
  [[nodiscard]] Workers& lane_for(const Effect& effect);
  // Records when an urgent read begins. Given the cordon that follows that read, it returns the recorded time.
  [[nodiscard]] std::optional<Instant> track_urgent_read(const Effect& effect);
  [[nodiscard]] std::optional<Event> check_and_perform(const Effect& effect, const Drivers& drivers, Instant asked_for,
                                                       const std::stop_token& stop);

  std::function<void(Event)> deliver_;
  AskEngine ask_;
  const Lease* lease_;
  std::map<NodeName, std::stop_source> locating_;
  std::mutex mutex_;  // guards `urgent_reads_begun_`
  std::map<NodeName, Instant> urgent_reads_begun_;
  std::stop_source term_;  // is stopped when this controller's term as leader ends
  Workers urgent_reads_;
  Workers reads_;
  Workers writes_;
  Workers notices_;
  Workers actions_;
};

}  // namespace gpumend
