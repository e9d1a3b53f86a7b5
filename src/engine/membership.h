#pragma once

#include "engine/fleet/fleet.h"
#include "engine/refusal.h"

// The events about which nodes the fleet has, each of which concerns several nodes.
namespace gpumend {

// Tells each node what the scheduler's list says of it. One that the list leaves out is asked about by name.
void take_node_list(Fleet& fleet, Outputs& out, const std::vector<ListedNode>& listed);

// Asks about each node that has appeared among the scheduler's labels, or has vanished from them.
void check_nodes_that_came_or_went(Fleet& fleet, Outputs& out, const Inventory& places);

[[nodiscard]] Reply rename_node(Fleet& fleet, Outputs& out, const event::Rename& event);

// An agent has enrolled. If its machine has open faults under another name, they follow it and take it out again. That
// node is renamed, unless its name has passed to another machine.
void follow_faulty_machine(Fleet& fleet, Outputs& out, const event::Enrol& event);

}  // namespace gpumend
