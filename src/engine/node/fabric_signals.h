#pragma once

#include "engine/node/fault_tracker.h"
#include "engine/node/triage.h"

namespace gpumend {

// Takes what surveys and sweeps find out about the node's own links.
class FabricSignals : NodePart {
 public:
  FabricSignals(const NodePart& node, Node& whole, FaultTracker& faults, Triage& triage)
      : NodePart(node), signals_(whole.record.signals), faults_(faults), triage_(triage) {}

  void take(const Signal& signal);
  // A survey shows the link sound again.
  void link_cleared(const Link& link);

 private:
  SignalSet& signals_;
  FaultTracker& faults_;
  Triage& triage_;
};

}  // namespace gpumend
