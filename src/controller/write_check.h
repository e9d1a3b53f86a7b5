#pragma once

#include <array>
#include <functional>
#include <thread>

#include "controller/lease.h"
#include "drivers/driver.h"
#include "engine/engine.h"
#include "platform/clock.h"

namespace gpumend {

// Is called once on the controller's thread, after a commit. The engine is null while the controller cannot act.
using EngineQuestion = std::function<void(const Engine*, Time now)>;
using AskEngine = std::function<void(EngineQuestion)>;

// Answers a ReadNodeStatus, its neighbours included.
[[nodiscard]] Result<NodeStatus> read_status(const Scheduler& scheduler, const effect::ReadNodeStatus& look,
                                             const std::stop_token& stop);

// Gathers what engine/writes.h needs to decide whether one write may go out: its age, a fresh read, and the engine's
// word. It is used on the thread that sends the write, and all that it is given must outlive it.
class Clearance {
 public:
  // `read_at` is when the read that the write was decided on began, if that is known.
  Clearance(const Effect& write, Instant asked_for, std::optional<Instant> read_at, const Scheduler& scheduler,
            const AskEngine& ask, const Lease& lease)
      : write_(&write), asked_for_(asked_for), read_at_(read_at), scheduler_(&scheduler), ask_(&ask), lease_(&lease) {}

  // Send the write at once if there is none.
  [[nodiscard]] std::optional<Objection> objection(const std::stop_token& stop) const;

  // While the result lives, `write` is stopped as soon as it should no longer go out. This is for a write that can be
  // repeated, and whose command may be waiting for something before it writes.
  [[nodiscard]] std::array<std::jthread, 2> watch(const std::stop_source& write) const;

  [[nodiscard]] Duration age() const { return std::chrono::ceil<Duration>(steady_clock() - asked_for_); }

 private:
  [[nodiscard]] std::optional<Objection> engines_objection(const std::stop_token& stop) const;

  const Effect* write_;
  Instant asked_for_;
  std::optional<Instant> read_at_;
  const Scheduler* scheduler_;
  const AskEngine* ask_;
  const Lease* lease_;
};

}  // namespace gpumend
