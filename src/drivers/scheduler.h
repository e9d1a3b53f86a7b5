#pragma once

#include <stop_token>
#include <string>

#include "drivers/doctor_check.h"
#include "model/effect.h"
#include "model/effect_result.h"

namespace gpumend {

// The system that places jobs on nodes. Every call ends by its deadline, and may come from any thread.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // The engine decides on writes from this answer, so an answer that is in any way doubtful must be an error.
  // Only the scheduler's own word that it has no such node is Membership::deleted.
  [[nodiscard]] virtual Result<NodeStatus> status(const effect::ReadNodeStatus& query,
                                                  const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const = 0;
  // Evicts only the jobs that are on the node at that moment, so repeating it does no harm. It returns a description of
  // whatever blocks the eviction for now, or else an empty string.
  [[nodiscard]] virtual Result<std::string> evict(const effect::Evict& evict, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const = 0;
  // Only a scheduler that runs sweeps needs this.
  [[nodiscard]] virtual Result<> reserve(const effect::Reserve&, const std::stop_token&) const {
    return fail("this scheduler reserves no nodes");
  }
  // Lists every node. It may fail if its driver has not set Drivers::lists_nodes.
  [[nodiscard]] virtual Result<std::vector<ListedNode>> nodes(const std::stop_token& stop) const = 0;
  // Lists every running job, with its nodes.
  [[nodiscard]] virtual Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const = 0;
};

// Runs sweeps of the fabric as a scheduler's jobs.
class Sweeper {
 public:
  virtual ~Sweeper() = default;

  [[nodiscard]] virtual Result<std::vector<IdleNode>> idle(const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual SweepResult sweep(const effect::StartSweep& sweep, const std::stop_token& stop) const = 0;
  [[nodiscard]] virtual std::vector<DoctorCheck> doctor_checks() const { return {}; }
};

}  // namespace gpumend
