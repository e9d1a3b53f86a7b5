#pragma once

#include <functional>

#include "server/config.h"
#include "server/lease.h"
#include "server/workers.h"

namespace gpumend {

// Carries out the engine's effects on threads of its own, and hands each result to `deliver` there.
class EffectRunner {
 public:
  // Nothing starts, and nothing disruptive above all, unless `lease` holds.
  EffectRunner(std::function<void(Event)> deliver, const Lease& lease);

  void run(Effect effect, const Drivers& drivers);
  // Stops all that is under way or waiting, as the end of the process would. None of it has a result.
  void halt();

 private:
  std::function<void(Event)> deliver_;
  const Lease* lease_;
  std::map<NodeName, std::stop_source> locating_;
  std::stop_source term_;
  Workers reads_;
  Workers writes_;
  Workers actions_;
};

}  // namespace gpumend
