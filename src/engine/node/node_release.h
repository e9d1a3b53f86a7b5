#pragma once

#include "engine/node/cordoning.h"
#include "engine/node/fabric_validator.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/parts.h"
#include "engine/node/request_list.h"
#include "engine/node/validation_needs.h"

namespace gpumend {

// The ways in which a node gets back into service: gpumend lifts its own cordon, or a person lifts it in the scheduler.
class NodeRelease : NodePart {
 public:
  NodeRelease(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, PartList& parts,
              RequestList& requests, Cordoning& cordoning, const ValidationNeeds& needs,
              FabricValidator& fabric_validator)
      : NodePart(node),
        returned_(whole.record.returned),
        signals_(whole.record.signals),
        health_sequence_(whole.live.health_sequence),
        case_(incident),
        faults_(faults),
        parts_(parts),
        requests_(requests),
        cordoning_(cordoning),
        needs_(needs),
        fabric_validator_(fabric_validator) {}

  // The scheduler has just shown the node under a cordon. Only gpumend's own is ever lifted.
  void lift_cordon();
  // The cordon is gone, or is someone else's to lift. Closes the incident.
  void return_to_service();
  // A person has lifted the cordon. That stands as an override, and closes the incident.
  void accept_override();
  void dismiss_fault_of_cordon();
  // The incident ends without the validation that would have missed a lost GPU, so the agent's next report must miss
  // it.
  void keep_expecting_lost_gpus();

 private:
  std::optional<Time>& returned_;
  SignalSet& signals_;
  std::uint64_t& health_sequence_;
  NodeCase& case_;
  FaultTracker& faults_;
  PartList& parts_;
  RequestList& requests_;
  Cordoning& cordoning_;
  const ValidationNeeds& needs_;
  FabricValidator& fabric_validator_;
};

}  // namespace gpumend
