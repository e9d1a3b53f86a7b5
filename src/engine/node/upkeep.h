#pragma once

#include "engine/node/admission.h"
#include "engine/node/cordoning.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/inquiry.h"
#include "engine/node/node_case.h"
#include "engine/node/node_validation.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// What time alone calls for in an incident: watching its action, reading the scheduler, and reminding people.
class Upkeep : NodePart {
 public:
  Upkeep(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, Cordoning& cordoning,
         NodeValidation& validation, Admission& admission, Inquiry& inquiry, Workflow& workflow)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        may_enrol_until_(whole.record.may_enrol_until),
        case_(incident),
        faults_(faults),
        cordoning_(cordoning),
        validation_(validation),
        admission_(admission),
        inquiry_(inquiry),
        workflow_(workflow) {}

  void tend();
  // The controller has just started, perhaps on a record that an earlier release wrote.
  void resume();

 private:
  void remind();

  SchedulerExchange& scheduler_;
  std::optional<Time>& may_enrol_until_;
  NodeCase& case_;
  FaultTracker& faults_;
  Cordoning& cordoning_;
  NodeValidation& validation_;
  Admission& admission_;
  Inquiry& inquiry_;
  Workflow& workflow_;
};

}  // namespace gpumend
