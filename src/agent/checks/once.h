#pragma once

#include "agent/checks/inspection.h"
#include "detect/diagnosis/assessment.h"

// One look at a whole node, with no past and no server.
namespace gpumend {

// Of the kernel log and of each check that is not off, all at once.
[[nodiscard]] std::vector<Sample> inspect_node(const NodeView& node);

struct NodeHealth {
  Assessment assessment;
  std::vector<std::pair<std::string, CheckOutcome>> checks;
};

[[nodiscard]] NodeHealth judge_node(const NodeView& node, const std::vector<Sample>& samples);

// The text of a profile that this node just meets.
[[nodiscard]] Result<std::string> learn_profile(const NodeView& node, const std::vector<Sample>& seen);

}  // namespace gpumend
