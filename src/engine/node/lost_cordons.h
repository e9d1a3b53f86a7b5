#pragma once

#include "engine/fleet/fleet.h"
#include "engine/node/admission.h"
#include "engine/node/cordoning.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/service_life.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// After a restore, a node may be under a cordon that gpumend wrote after the backup was made. This part finds such a
// cordon by its reason, and gives it an incident again.
class LostCordons : NodePart {
 public:
  LostCordons(const NodePart& node, Node& whole, Pacing& pacing, NodeCase& incident, FaultTracker& faults,
              Cordoning& cordoning, Admission& admission, ServiceLife& service_life, Workflow& workflow)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        seeks_cordon_(whole.record.seeks_cordon),
        next_search_(whole.live.next_cordon_search),
        was_hidden_(whole.live.hidden_from_cordon_search),
        pacing_(pacing),
        case_(incident),
        faults_(faults),
        cordoning_(cordoning),
        admission_(admission),
        service_life_(service_life),
        workflow_(workflow) {}

  // Call it at the controller's start.
  void start();
  // Asks the scheduler about a node in service. A node that is out is read anyway.
  void search();
  // The first read of a node that may have such a cordon. Returns whether it had one.
  bool take_back(const NodeStatus& shown);

 private:
  void distrust_backup();
  // The cordon's reason is all that is left of the fault, until the agent states it again.
  void reopen_fault(const Signature& signature, const std::optional<PciAddress>& pci);

  SchedulerExchange& scheduler_;
  bool& seeks_cordon_;
  Time& next_search_;
  bool& was_hidden_;
  Pacing& pacing_;
  NodeCase& case_;
  FaultTracker& faults_;
  Cordoning& cordoning_;
  Admission& admission_;
  ServiceLife& service_life_;
  Workflow& workflow_;
};

}  // namespace gpumend
