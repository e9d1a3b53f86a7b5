#pragma once

#include <functional>

#include "server/config.h"
#include "server/workers.h"

namespace gpumend {

// Carries out the engine's effects on threads of its own, and hands each result to `deliver` there.
class EffectRunner {
 public:
  explicit EffectRunner(std::function<void(Event)> deliver);

  void run(Effect effect, const Drivers& drivers);

 private:
  std::function<void(Event)> deliver_;
  std::map<NodeName, std::stop_source> locating_;
  Workers reads_;
  Workers writes_;
  Workers actions_;
};

}  // namespace gpumend
