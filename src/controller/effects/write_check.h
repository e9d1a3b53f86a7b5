#pragma once

#include <array>
#include <functional>
#include <thread>

#include "controller/lease.h"
#include "drivers/scheduler.h"
#include "engine/engine.h"
#include "platform/clock.h"

namespace gpumend {

// A question is called once on the controller's thread, after a commit. The engine is null while the controller cannot
// act.
using EngineQuestion = std::function<void(const Engine*, Time now)>;
using AskEngine = std::function<void(EngineQuestion)>;

// Decides whether one write may still go out. It gathers what engine/writes.h needs for that: the write's age, a fresh
// read of the scheduler, and the engine's answer. It is used on the thread that sends the write. The arguments of its
// constructor must outlive it.
class WriteCheck {
 public:
  // `read_at` is when the read that the write was decided on began, if that is known.
  WriteCheck(const Effect& write, Instant asked_for, std::optional<Instant> read_at, const Scheduler& scheduler,
             const AskEngine& ask, const Lease& lease)
      : write_(&write), asked_for_(asked_for), read_at_(read_at), scheduler_(&scheduler), ask_(&ask), lease_(&lease) {}

  // If there is no objection, the caller must send the write at once.
  [[nodiscard]] std::optional<Objection> objection(const std::stop_token& stop) const;

  // Returns threads that stop `write` as soon as it should no longer go out. Use it only for a write that can be
  // repeated. Its command may wait a long time for the scheduler before it writes anything.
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
