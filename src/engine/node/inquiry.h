#pragma once

#include "engine/node/admission.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/old_faults.h"
#include "engine/node/request_list.h"
#include "engine/node/site_checks.h"
#include "engine/node/triage.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// The phase Confirming. A fault that was logged before the node enrolled may be long cured, and submitted evidence may
// be a user's invention. Each leads to a live check or to a question for a person, and never straight to a repair.
class Inquiry : NodePart {
 public:
  Inquiry(const NodePart& node, NodeCase& incident, OldFaults& old_faults, FaultTracker& faults, RequestList& requests,
          SiteChecks& site_checks, Admission& admission, Triage& triage, Workflow& workflow)
      : NodePart(node),
        case_(incident),
        old_faults_(old_faults),
        faults_(faults),
        requests_(requests),
        site_checks_(site_checks),
        admission_(admission),
        triage_(triage),
        workflow_(workflow) {}

  // For a node with no incident.
  void take_up_old_fault();
  void take_submission(const event::Submitted& event);
  // `doubt` says why a repair for this fault would need a person.
  void begin(Diagnosis fault, std::string doubt);
  // Does nothing unless the run is the one that the inquiry awaits.
  void take_checks(const CheckRun& run);
  void ask_a_person(std::string_view why);

 private:
  // Empty if the node is to be checked.
  [[nodiscard]] std::string_view why_not_check(const event::Submitted& event);
  void stop_awaiting_checks() { std::get<phase::Confirming>(case_.edit().phase).task.reset(); }

  NodeCase& case_;
  OldFaults& old_faults_;
  FaultTracker& faults_;
  RequestList& requests_;
  SiteChecks& site_checks_;
  Admission& admission_;
  Triage& triage_;
  Workflow& workflow_;
};

}  // namespace gpumend
