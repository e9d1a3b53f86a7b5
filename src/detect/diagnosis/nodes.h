#pragma once

#include <span>
#include <string>
#include <vector>

#include "detect/evidence/findings.h"

namespace gpumend {

// All that the inputs say about one node, with each event in it once.
struct NodeEvidence {
  std::string host;  // empty if nothing names it
  std::vector<Signal> signals;
  std::vector<Reading> readings;
  std::vector<LinkOutage> outages;
};

struct EvidenceByNode {
  std::vector<NodeEvidence> nodes;
  std::vector<Signal> history;           // from earlier boots
  std::vector<std::string> input_hosts;  // for each input, the one host that it comes from, if that is known
};

// Sorts the findings by node. docs/diagnosing.md says how an input that names no host is given to a node.
[[nodiscard]] EvidenceByNode join_by_node(std::span<const Findings> inputs);

// "n1" for "N1.cluster.example". An IP address stays whole.
[[nodiscard]] std::string short_host(std::string_view host);

}  // namespace gpumend
