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
  bool reserved = false;       // for gpumend's sweeps

  [[nodiscard]] std::string boot_id() const { return std::to_string(boot); }
  [[nodiscard]] LogMark log_end() const { return {boot_id(), position}; }
  [[nodiscard]] bool takes_jobs() const { return !status.cordoned && !reserved; }

  void begin_new_boot() {
    ++boot;
    position = 0;
  }
};

}  // namespace gpumend::sim
