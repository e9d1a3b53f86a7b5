#pragma once

#include "agent/checks/inspection.h"
#include "detect/diagnosis/assessment.h"

// Checks a whole node once, with no earlier samples and no controller.
namespace gpumend {

// Reads the kernel log and runs every check that is not off, all at the same time.
[[nodiscard]] std::vector<Sample> inspect_node(const NodeView& node);

struct NodeHealth {
  Assessment assessment;
  std::vector<std::pair<std::string, CheckOutcome>> checks;
};

[[nodiscard]] NodeHealth judge_node(const NodeView& node, const std::vector<Sample>& samples);

// Writes a profile whose limits this node just meets.
[[nodiscard]] Result<std::string> learn_profile(const NodeView& node, const std::vector<Sample>& seen);

}  // namespace gpumend
