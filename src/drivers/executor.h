#pragma once

#include <functional>
#include <stop_token>

#include "model/effect.h"
#include "model/effect_result.h"

namespace gpumend {

// Reads the scheduler and asks the engine. It fails if anything that the action was decided on has changed.
using LastCheck = std::function<Result<>()>;

// Carries out an action on a node. Every call ends by its deadline, and may come from any thread.
class Executor {
 public:
  virtual ~Executor() = default;

  // Issues the action once, and never retries it. It must call `last_check` after its own reads, which may be slow, and
  // just before it changes anything.
  [[nodiscard]] virtual event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                             const std::stop_token& stop) const = 0;

  // Only an executor that switches power needs the next two.

  // Turns on a machine that an interrupted action has left off. It returns whether the machine was off.
  [[nodiscard]] virtual Result<bool> power_on(const effect::Act&, const std::stop_token&) const { return false; }
  // Takes back the preparations for an action that never took effect, such as a boot from the network.
  [[nodiscard]] virtual Result<> undo(const effect::Act&, const std::stop_token&) const { return {}; }
};

}  // namespace gpumend
