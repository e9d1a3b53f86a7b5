#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "engine/event.h"
#include "model/effect.h"
#include "model/scheduler.h"

// Drivers decide nothing. Every call ends by its deadline, and may come from any thread.
namespace gpumend {

// One thing that `gpumend doctor` tried, which changed nothing, and what it found.
struct DoctorCheck {
  std::string subject;
  Result<std::string> found;
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // An answer that is in any way doubtful must be an error: the engine writes on the strength of it.
  [[nodiscard]] virtual Result<NodeStatus> status(const effect::ReadNodeStatus& look,
                                                  const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const = 0;
  // Concerns only the jobs that are on the node at that moment, so a repeat does no harm. Returns what forbids it for
  // now, if anything does.
  [[nodiscard]] virtual Result<std::string> evict(const effect::Evict& evict, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const = 0;
  // Asked for only of one that runs sweeps.
  [[nodiscard]] virtual Result<> reserve(const effect::Reserve&, const std::stop_token&) const {
    return fail("this scheduler reserves no nodes");
  }
  // Every node that it has. An error unless Settings::lists_nodes says that it can tell.
  [[nodiscard]] virtual Result<std::vector<NodeName>> nodes(const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<bool> has(const NodeName& name, const std::stop_token& stop) const {
    return nodes(stop).map([&](const std::vector<NodeName>& all) { return std::ranges::count(all, name) > 0; });
  }
  // Every job that runs, with its nodes.
  [[nodiscard]] virtual Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual std::vector<DoctorCheck> examine() const = 0;
};

// Runs sweeps as a scheduler's jobs.
class Sweeper {
 public:
  virtual ~Sweeper() = default;

  [[nodiscard]] virtual Result<std::vector<IdleNode>> idle(const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual SweepResult sweep(const effect::StartSweep& sweep, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual std::vector<DoctorCheck> examine() const { return {}; }
};

// Fails if what the action was decided on has changed. It reads the scheduler and asks the engine.
using LastCheck = std::function<Result<>()>;

class Executor {
 public:
  virtual ~Executor() = default;

  // Issues the action once, and never retries it. It calls `last_check` after its own reads, which may be slow, and
  // just before it changes anything.
  [[nodiscard]] virtual event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                             const std::stop_token& stop) const = 0;
  // These two are asked only of one that switches power. The first returns whether the machine was off.
  [[nodiscard]] virtual Result<bool> power_on(const effect::Act&, const std::stop_token&) const { return false; }
  [[nodiscard]] virtual Result<> undo(const effect::Act&, const std::stop_token&) const { return {}; }
};

// For a site with no scheduler: every node is idle, and there is nothing to cordon it in.
class NoScheduler final : public Scheduler {
 public:
  [[nodiscard]] Result<NodeStatus> status(const effect::ReadNodeStatus&, const std::stop_token&) const override {
    return NodeStatus{.scheduled = false};
  }
  [[nodiscard]] Result<> cordon(const effect::Cordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<std::string> evict(const effect::Evict&, const std::stop_token&) const override {
    return failure(absent());
  }
  [[nodiscard]] Result<> uncordon(const effect::Uncordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<> notify(const effect::Notify&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<std::vector<NodeName>> nodes(const std::stop_token&) const override { return failure(absent()); }
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token&) const override { return {}; }
  [[nodiscard]] std::vector<DoctorCheck> examine() const override { return {}; }

 private:
  static Result<> absent() { return fail("no scheduler is configured"); }
};

}  // namespace gpumend
