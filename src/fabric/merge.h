#pragma once

#include "model/inventory.h"
#include "model/topology.h"

namespace gpumend {

struct Merged {
  Links links;
  std::vector<std::string> problems;  // unknown, duplicate and missing hosts, by name
};

// Builds the current fabric from the links in the survey, matched to `nodes`. A known link that the survey no longer
// shows is kept, unless another has replaced it. If `nodes` is empty, every named host is a node. For a node's links,
// what was observed wins over topology.conf, and that wins over the inventory.
[[nodiscard]] Merged merge(const Links& known, const Survey& survey, const std::set<NodeName>& nodes,
                           const Inventory& inventory);

// What the survey says of each end. Null for an end that it does not mention.
[[nodiscard]] std::array<const PortReport*, 2> reports_of(const Link& link, const Survey& survey);

}  // namespace gpumend
