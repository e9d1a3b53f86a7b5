#pragma once

#include "engine/fleet/fleet.h"

// Which of the scheduler's nodes have no agent.
namespace gpumend {

// Asks the scheduler for its nodes. Where it cannot list them, the inventory stands in.
void request_expected_nodes(Fleet& fleet, Outputs& out);

// Brings the next such request forward.
void hurry_node_list(Fleet& fleet);

void take_expected_nodes(Fleet& fleet, Outputs& out, const Result<std::vector<ListedNode>>& nodes);

// Adds a node that gpumend has no record of, with what the scheduler's list has said of it.
Node& add_node(Fleet& fleet, const NodeName& name, Time now);

// Whether the node may enrol. Where nothing lists the nodes, any node may.
[[nodiscard]] bool expects(const Fleet& fleet, const NodeName& node);
void meet_stranger(Fleet& fleet, Outputs& out, const NodeName& node);

[[nodiscard]] Presence presence(const Fleet& fleet, const Node& node, Time now);

// Every node that should have an agent, in the order of their names.
[[nodiscard]] std::vector<AgentSummary> list_agents(const Fleet& fleet, const NodeName& after, std::size_t limit,
                                                    std::optional<Presence> only, Time now);

}  // namespace gpumend
