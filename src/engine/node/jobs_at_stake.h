#pragma once

#include <span>

#include "engine/fleet/fleet.h"

// The work that a node's next repair would interrupt. A repair that restarts a host restarts every node on it, and so
// does a technician. So the jobs of those neighbours count as the repaired node's own.
namespace gpumend {

// The other nodes that the next action, or the open ticket, would turn off.
[[nodiscard]] std::vector<NodeName> neighbours_at_stake(const Fleet& fleet, const Node& node, Time now);

// Whether this status shows just the neighbours that are now at stake. The rung may have changed since it was asked
// for.
[[nodiscard]] bool shows_its_neighbours(const NodeStatus& status, const Fleet& fleet, const Node& node, Time now);

// When a draining node's jobs may be evicted at the latest, or none if they never are.
[[nodiscard]] std::optional<Time> eviction_time(const Node& node);

// Whether every job has just saved its work, which makes now the cheapest time to evict.
[[nodiscard]] bool just_checkpointed(const Node& node, Time now);

// Whether its open ticket waits for work that can be evicted, given the authority.
[[nodiscard]] bool may_evict_for_ticket(const Node& node);

// "job 12 (alice)".
[[nodiscard]] std::string describe(std::span<const Job> jobs);

// Its jobs, or else its work that uses no GPU.
[[nodiscard]] std::string describe_work(const NodeStatus& status);
// The same, but before a GPU reset it names the GPUs' holders once the jobs have gone.
[[nodiscard]] std::string describe_evicted(const NodeStatus& status, Action action);

}  // namespace gpumend
