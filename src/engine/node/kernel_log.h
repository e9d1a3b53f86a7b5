#pragma once

#include "engine/node/boots.h"
#include "engine/node/node_validation.h"
#include "engine/node/old_faults.h"
#include "engine/node/triage.h"

namespace gpumend {

// Takes the signals that the agent has found in the kernel log. A batch may be a repeat, may belong to an earlier boot,
// or may be from before the node enrolled.
class KernelLogIntake : NodePart {
 public:
  KernelLogIntake(const NodePart& node, Boots& boots, OldFaults& old_faults, NodeValidation& validation, Triage& triage)
      : NodePart(node), boots_(boots), old_faults_(old_faults), validation_(validation), triage_(triage) {}

  void take(Batch batch);

 private:
  void take_from_before_enrolment(const Batch& batch);

  Boots& boots_;
  OldFaults& old_faults_;
  NodeValidation& validation_;
  Triage& triage_;
};

}  // namespace gpumend
