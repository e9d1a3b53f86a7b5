#pragma once

#include "engine/node/cordoning.h"
#include "engine/node/triage.h"

namespace gpumend {

// Watches for a silent agent. Silence alone is a broken monitor. The node is at fault only if the scheduler cannot
// reach it either.
class Reachability : NodePart {
 public:
  Reachability(const NodePart& node, Node& whole, Cordoning& cordoning, Triage& triage)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        signals_(whole.record.signals),
        cordoning_(cordoning),
        triage_(triage) {}

  // For a node in service. Asks the scheduler about it once its agent has been silent for long enough.
  void watch_silence();
  void take_status(const Result<NodeStatus>& status);
  // The agent or the scheduler has heard from the node.
  void reached();

 private:
  SchedulerExchange& scheduler_;
  SignalSet& signals_;
  Cordoning& cordoning_;
  Triage& triage_;
};

// At most once a day.
void page_for_silence(NodeLog& log);

}  // namespace gpumend
