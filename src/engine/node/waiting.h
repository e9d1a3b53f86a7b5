#pragma once

#include <span>

#include "engine/fleet/blockers.h"
#include "model/views.h"

// Internal to the engine: a node's situation in words.
namespace gpumend {

// What the node waits for. `what` is empty for a node with no incident.
[[nodiscard]] Blocker waiting_for(const Fleet& fleet, const Node& node, Time now);

// "the fault to settle, until 2026-03-10T14:03:11.000Z".
[[nodiscard]] std::string describe(const Blocker& blocker);

// "job 12 (alice)".
[[nodiscard]] std::string describe(std::span<const Job> jobs);

// Its jobs, or else its bystanders.
[[nodiscard]] std::string describe_work(const NodeStatus& status);

// Whether its open ticket waits for work that can be evicted, given the authority.
[[nodiscard]] bool may_evict_for_ticket(const Node& node);

// Changes with the node's fault and with every decision about it, but not as a repair merely moves on.
[[nodiscard]] std::string revision_of(const NodeRecord& node);

[[nodiscard]] NodeState state_of(const Incident& incident);
[[nodiscard]] Choice choice_of(const Fleet& fleet, const std::string& signature, Action action);
[[nodiscard]] NodeSummary summarize(const Fleet& fleet, const Node& node, Time now);
[[nodiscard]] Explanation explain(const Fleet& fleet, const Node& node, Time now);

// The rungs that the node's fault would climb, after learning.
[[nodiscard]] std::vector<Action> ladder_for(const Fleet& fleet, const Node& node, const Incident& incident, Time now);

}  // namespace gpumend
