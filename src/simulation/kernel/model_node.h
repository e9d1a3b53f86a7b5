#pragma once

#include "model/effect.h"
#include "model/report.h"

namespace gpumend::sim {

// What every simulated machine has. The simulator and the engine's tests each add the ways in which theirs misbehave.
struct ModelNode {
  bool up = true;
  std::uint64_t boot = 1;
  std::uint64_t position = 0;  // of the last line in its kernel log
  NodeStatus status;           // in the scheduler
  Membership membership = Membership::present;
  std::uint64_t records = 0;  // how often the scheduler has made it a new record
  bool hidden = false;        // by the scheduler, while it is powered down
  bool reserved = false;      // for gpumend's sweeps

  [[nodiscard]] std::string boot_id() const { return std::to_string(boot); }
  [[nodiscard]] LogMark log_end() const { return {boot_id(), position}; }
  [[nodiscard]] bool takes_jobs() const { return !status.cordoned && !reserved && membership == Membership::present; }
  [[nodiscard]] std::string instance() const { return std::to_string(records); }

  void begin_new_boot() {
    ++boot;
    position = 0;
  }
};

}  // namespace gpumend::sim
