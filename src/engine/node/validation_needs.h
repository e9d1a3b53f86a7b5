#pragma once

#include "engine/node/fault_tracker.h"

namespace gpumend {

// What a node's validation has to show before it can pass. This part only reads.
class ValidationNeeds : NodePart {
 public:
  ValidationNeeds(const NodePart& node, const FaultTracker& faults) : NodePart(node), faults_(faults) {}

  [[nodiscard]] bool gpus_are_suspect() const;
  // A site does without the load by setting 'probe: none', or by giving the scheduler a validation job.
  [[nodiscard]] bool must_load_gpus() const;
  // Why these results of the agent's checks are not enough, although none of them failed.
  [[nodiscard]] std::vector<std::string> obstacles_in(const std::vector<CheckResult>& results) const;
  // What to add to the news that the node has passed or has returned, if it was not tested under load.
  [[nodiscard]] std::string load_caveat() const;

 private:
  // The parts that this validation has to vouch for.
  [[nodiscard]] std::vector<Component> parts_to_validate() const;

  const FaultTracker& faults_;
};

// How often a check or a job that gave no result is tried again.
constexpr Duration between_validation_retries = 5min;

void page_for_obstacle(NodeLog& log, const NodeName& node, const std::string& obstacle);

}  // namespace gpumend
