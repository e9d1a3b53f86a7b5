#pragma once

#include <vector>

#include "engine/settings.h"
#include "simulation/kernel/dice.h"

namespace gpumend::sim {

// How a fault makes itself known.
enum class Sign : std::uint8_t {
  logged,   // in the kernel log, once, and again after a repair that did not cure it
  checked,  // a passive check finds it for as long as it is there
  absence,  // its part is no longer listed, and that is all
};

// A kind of trouble. Each is on a part of its own, so that none explains another.
struct FaultKind {
  Signal signal;
  bool faulty = false;  // as opposed to degraded
  bool kills_job = false;
  Action lightest_cure = Action::none;  // nothing lighter ever works, and the catalog says the same
  Sign sign = Sign::logged;
  bool may_hide_part = false;
};

// The inventory has it, and the scheduler does not. A node may be renamed to it.
inline constexpr std::string_view unused_name = "unused";

// What a seed decides before anything happens.
struct Scenario {
  Settings settings;
  std::vector<NodeName> nodes;
  NodeName sound;                         // its hardware never fails, though its programs and its agent do
  bool shows_reasons = false;             // as Slurm does
  std::optional<NodeName> controller_on;  // the controller then goes down with this node

  [[nodiscard]] const Policy& policy_of(const NodeName& node) const;
};

[[nodiscard]] Scenario make_scenario(Dice& dice);

[[nodiscard]] const std::vector<FaultKind>& fault_kinds();
// A GPU that does not come back from a restart.
[[nodiscard]] const FaultKind& lost_gpu();
// Programs' faults, and a code that nobody knows.
[[nodiscard]] const std::vector<Signal>& noise();

}  // namespace gpumend::sim
