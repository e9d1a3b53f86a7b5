#pragma once

#include <stop_token>
#include <string>

#include "engine/effect.h"
#include "engine/event.h"
#include "model/result.h"
#include "model/scheduler.h"

// Drivers decide nothing. Every call ends by its deadline, and may come from any thread.
namespace gpumend {

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // An answer that is in any way doubtful must be an error: the engine writes on the strength of it.
  [[nodiscard]] virtual Result<NodeStatus> status(const effect::Look& look, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const = 0;
  // Concerns only the jobs that are on the node at that moment, so a repeat does no harm.
  [[nodiscard]] virtual Result<> evict(const effect::Evict& evict, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const = 0;
  // Every node that it has. Asked for only where Settings::lists_nodes says so.
  [[nodiscard]] virtual Result<std::vector<NodeName>> nodes(const std::stop_token& stop) const = 0;
  // Every job that runs, with its nodes.
  [[nodiscard]] virtual Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const = 0;
};

class Executor {
 public:
  virtual ~Executor() = default;

  // Issues the action once, and never retries it.
  [[nodiscard]] virtual event::Acted perform(const effect::Act& act, Duration time_left,
                                             const std::stop_token& stop) const = 0;
};

// For a site with no scheduler: every node is idle, and there is nothing to cordon it in.
class NoScheduler final : public Scheduler {
 public:
  [[nodiscard]] Result<NodeStatus> status(const effect::Look&, const std::stop_token&) const override {
    return NodeStatus{.scheduled = false};
  }
  [[nodiscard]] Result<> cordon(const effect::Cordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<> evict(const effect::Evict&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<> uncordon(const effect::Uncordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<> notify(const effect::Notify&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<std::vector<NodeName>> nodes(const std::stop_token&) const override { return failure(absent()); }
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token&) const override { return {}; }

 private:
  static Result<> absent() { return fail("no scheduler is configured"); }
};

}  // namespace gpumend
