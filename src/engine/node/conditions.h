#pragma once

#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/parts.h"
#include "engine/node/triage.h"

namespace gpumend {

// Takes the agent's health reports. A condition is a fault that a check keeps finding. Each is taken once, when it
// appears, and is withdrawn when it clears.
class Conditions : NodePart {
 public:
  Conditions(const NodePart& node, Node& whole, NodeCase& incident, NodeHealth& health, PartList& parts,
             FaultTracker& faults, Triage& triage)
      : NodePart(node),
        conditions_(whole.record.conditions),
        signals_(whole.record.signals),
        health_sequence_(whole.live.health_sequence),
        awaits_gpu_list_(whole.record.awaits_gpu_list),
        case_(incident),
        health_(health),
        parts_(parts),
        faults_(faults),
        triage_(triage) {}

  void take_health(const HealthReport& report);
  // Remembers these as conditions. A muted one is left out, so that it strikes if it is still there when the mute ends.
  void keep(const std::vector<Signal>& signals);

 private:
  void note_check(const CheckResult& check);
  void add_serials();
  void take_conditions(const std::vector<CheckResult>& checks);

  std::vector<Signal>& conditions_;
  SignalSet& signals_;
  std::uint64_t& health_sequence_;
  bool& awaits_gpu_list_;
  NodeCase& case_;
  NodeHealth& health_;
  PartList& parts_;
  FaultTracker& faults_;
  Triage& triage_;
};

}  // namespace gpumend
