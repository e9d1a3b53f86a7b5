#pragma once

#include "engine/fleet/fleet.h"
#include "engine/repair/target.h"

namespace gpumend {

// What a repair of a node is, and what it would cost, as the policy and an approver are told.

// Whether work that uses no GPU is evicted before this action too.
[[nodiscard]] bool evicts_bystanders(Action action);
// What the evictions before this action would destroy for good, on the node and on its neighbours.
[[nodiscard]] std::vector<std::string> eviction_losses_of(const Node& node, Action action);

// `doubt_in_detectors` says why the evidence is not fully trusted, if it is not.
[[nodiscard]] Stakes stakes_of(const Fleet& fleet, const Node& node, Action action,
                               const std::string& doubt_in_detectors);
// "reboot for gpu-off-bus, having tried gpu-reset".
[[nodiscard]] std::string describe_choice(const Fleet& fleet, const Node& node, Action action, Time now);

}  // namespace gpumend
