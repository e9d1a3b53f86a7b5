#pragma once

#include "engine/hindrances.h"

// Internal to the engine: the physical machine under a node, and the other nodes on it.
namespace gpumend {

[[nodiscard]] NodeName host_of(const Node& node);
[[nodiscard]] HostAccess access_to(const Fleet& fleet, const NodeName& host);

// Why the action's executor cannot reach the node; empty if it can.
[[nodiscard]] std::string_view lack_of(const Fleet& fleet, const Node& node, Action action, Time now);

// The other nodes that go down with the action.
[[nodiscard]] std::vector<NodeName> neighbours_hit(const Fleet& fleet, const Node& node, Action action);

// A neighbour's repair that has authority to restart the host goes first, and the node stays out for it.
[[nodiscard]] std::optional<Hindrance> hindrance_on_host(const Fleet& fleet, const Node& node);

// A neighbour that its last look showed, and that is not out of service or must be left alone.
[[nodiscard]] std::optional<Hindrance> hindrance_of_neighbours(const Fleet& fleet, const Node& node, Time now);

}  // namespace gpumend
