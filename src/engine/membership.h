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

// An agent has enrolled. If its machine was deleted under another name with faults open, that node is renamed, so that
// the faults take the machine out again.
void follow_faulty_machine(Fleet& fleet, Outputs& out, const event::Enrol& event);

}  // namespace gpumend
