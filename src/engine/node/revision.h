#pragma once

#include "engine/node/fault_tracker.h"
#include "engine/node/learning.h"
#include "engine/node/node_case.h"

namespace gpumend {

// Gives an incident a new diagnosis before its action has been issued, and brings the waiting repair into line.
class Revision : NodePart {
 public:
  Revision(const NodePart& node, Node& whole, NodeCase& incident, const FaultTracker& faults, Learning& learning)
      : NodePart(node), scheduler_(whole.live.scheduler), case_(incident), faults_(faults), learning_(learning) {}

  // A fault that a check or a timeout proved, or that outlasted a restart, has no signals. A lesser fault must not take
  // its place. `had_fault` says whether any fault showed before the latest signals.
  [[nodiscard]] bool outranks_current_fault(const Diagnosis& fault, bool had_fault) const;
  void revise(const Diagnosis& fault);

 private:
  // The waiting repair was proposed, and perhaps approved, for another diagnosis.
  void revise_repair(bool evicts_now);

  SchedulerExchange& scheduler_;
  NodeCase& case_;
  const FaultTracker& faults_;
  Learning& learning_;
};

}  // namespace gpumend
