#pragma once

#include "engine/event.h"
#include "engine/fleet/fleet.h"
#include "engine/refusal.h"

namespace gpumend {

// Whether a person's order for a repair of this node can be carried out, and whether they have accepted its dangers.

[[nodiscard]] Reply check_action(const Fleet& fleet, const Node& node, const event::ChooseRepair& order, Time now);
// Refuses an action that may hurt a technician or lose data, unless the order acknowledges that.
[[nodiscard]] Reply check_dangers(const Fleet& fleet, const Node& node, const event::ChooseRepair& order);
// The agent restarts only a service that the node's fault names.
[[nodiscard]] bool lacks_service_for(Action action, const Fleet& fleet, const NodeRecord& node);
[[nodiscard]] Reply refuse_retired(const NodeName& node);

}  // namespace gpumend
