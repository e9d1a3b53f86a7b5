#pragma once

#include <functional>
#include <mutex>

#include "controller/config/config.h"
#include "controller/lease.h"
#include "controller/workers.h"
#include "controller/write_check.h"

namespace gpumend {

// Carries out the engine's effects on threads of its own, and hands each result to `deliver` there.
class EffectRunner {
 public:
  // Nothing starts, and nothing disruptive above all, unless `lease` holds.
  // A write goes out only if the engine, reached through `ask`, still wants it.
  EffectRunner(std::function<void(Event)> deliver, AskEngine ask, const Lease& lease);

  void run(Effect effect, const Drivers& drivers);
  // Stops all that is under way or waiting, as the end of the process would. None of it has a result.
  void halt();

 private:
  [[nodiscard]] Workers& lane_for(const Effect& effect);
  // Notes an urgent read as it begins. For the cordon that follows it, returns when that was.
  [[nodiscard]] std::optional<Instant> track_urgent_read(const Effect& effect);
  [[nodiscard]] std::optional<Event> perform(const Effect& effect, const Drivers& drivers, Instant asked_for,
                                             const std::stop_token& stop);

  std::function<void(Event)> deliver_;
  AskEngine ask_;
  const Lease* lease_;
  std::map<NodeName, std::stop_source> locating_;
  std::mutex mutex_;  // for the next
  std::map<NodeName, Instant> urgent_reads_begun_;
  std::stop_source term_;
  Workers urgent_reads_;
  Workers reads_;
  Workers writes_;
  Workers notices_;
  Workers actions_;
};

}  // namespace gpumend
