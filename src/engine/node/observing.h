#pragma once

#include "engine/node/cordoning.h"
#include "engine/node/node_case.h"
#include "engine/node/node_release.h"
#include "engine/node/node_tickets.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Looks after an incident that was open when the node's mode became observe. It only reads, in order to notice when a
// person takes the node back.
class Observing : NodePart {
 public:
  Observing(const NodePart& node, Node& whole, NodeCase& incident, Cordoning& cordoning, NodeTickets& tickets,
            NodeRelease& release, Workflow& workflow)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        case_(incident),
        cordoning_(cordoning),
        tickets_(tickets),
        release_(release),
        workflow_(workflow) {}

  // Pages once for a node that is left out of service.
  void announce();
  void tend();
  void take_status(const Result<NodeStatus>& shown);

 private:
  SchedulerExchange& scheduler_;
  NodeCase& case_;
  Cordoning& cordoning_;
  NodeTickets& tickets_;
  NodeRelease& release_;
  Workflow& workflow_;
};

}  // namespace gpumend
