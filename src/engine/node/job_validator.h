#pragma once

#include "engine/node/node_case.h"
#include "engine/repair/target.h"

namespace gpumend {

// The last test of a validation, where the scheduler has a job for it: the node must run a workload as a user's would.
class JobValidator : NodePart {
 public:
  JobValidator(const NodePart& node, Node& whole, NodeCase& incident)
      : NodePart(node), job_(whole.live.validation_job), case_(incident) {}

  // Starts the job when the node is ready for it. Returns whether validation need not wait for it any longer.
  [[nodiscard]] bool has_passed();
  [[nodiscard]] ValidationResult take_result(const event::Tested& event);

 private:
  ValidationJob& job_;
  NodeCase& case_;
};

}  // namespace gpumend
