#pragma once

#include "engine/node/admission.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/neighbours.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/parts.h"
#include "engine/node/quarantines.h"
#include "engine/node/request_list.h"
#include "engine/node/triage.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// What operators can tell the controller about one node's repair. A command that is refused has changed nothing.
class NodeCommands : NodePart {
 public:
  NodeCommands(const NodePart& node, NodeCase& incident, FaultTracker& faults, PartList& parts, NodeHealth& health,
               RequestList& requests, Neighbours& neighbours, Quarantines& hosts_left, Admission& admission,
               Triage& triage, Workflow& workflow)
      : NodePart(node),
        case_(incident),
        faults_(faults),
        parts_(parts),
        health_(health),
        requests_(requests),
        neighbours_(neighbours),
        hosts_left_(hosts_left),
        admission_(admission),
        triage_(triage),
        workflow_(workflow) {}

  [[nodiscard]] Reply take(const event::Approve& event);
  [[nodiscard]] Reply take(const event::Reject& event);
  [[nodiscard]] Reply choose(const event::ChooseRepair& event);
  [[nodiscard]] Reply release(bool force, const event::Actor& by);
  [[nodiscard]] Reply take(const event::FinishTicket& event);
  // For a node that is still in service, and whose fault has just been muted.
  void dismiss_muted(const event::Actor& by);

 private:
  [[nodiscard]] Reply cordon_neighbours_again(const event::Actor& by);

  NodeCase& case_;
  FaultTracker& faults_;
  PartList& parts_;
  NodeHealth& health_;
  RequestList& requests_;
  Neighbours& neighbours_;
  Quarantines& hosts_left_;
  Admission& admission_;
  Triage& triage_;
  Workflow& workflow_;
};

}  // namespace gpumend
