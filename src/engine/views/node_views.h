#pragma once

#include "engine/fleet/fleet.h"
#include "model/views.h"

namespace gpumend {

// A node's situation as operators read it.

[[nodiscard]] NodeState state_of(const NodeIncident& incident);
[[nodiscard]] NodeSummary summarize(const Fleet& fleet, const Node& node, Time now);
// The answer of `gpumend why`.
[[nodiscard]] Explanation explain(const Fleet& fleet, const Node& node, Time now);
// An action that a person may order, with how it has done against this signature.
[[nodiscard]] Choice choice_of(const Fleet& fleet, const std::string& signature, Action action);

}  // namespace gpumend
