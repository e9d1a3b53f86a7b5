#pragma once

#include "engine/node/conditions.h"
#include "engine/node/fabric_validator.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/parts.h"
#include "engine/node/site_checks.h"
#include "engine/node/triage.h"
#include "engine/node/validation_faults.h"
#include "engine/node/validation_needs.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Judges the checks and tests that the agent has run for a validation. What they find chooses the next repair, as any
// other signal would. If they find nothing, the soak begins.
class ValidationChecks : NodePart {
 public:
  ValidationChecks(const NodePart& node, NodeCase& incident, FaultTracker& faults, PartList& parts, NodeHealth& health,
                   SiteChecks& site_checks, Conditions& health_reports, const ValidationNeeds& needs,
                   ValidationFaults& validation_faults, const FabricValidator& fabric_validator, Triage& triage,
                   Workflow& workflow)
      : NodePart(node),
        case_(incident),
        faults_(faults),
        parts_(parts),
        health_(health),
        site_checks_(site_checks),
        health_reports_(health_reports),
        needs_(needs),
        validation_faults_(validation_faults),
        fabric_validator_(fabric_validator),
        triage_(triage),
        workflow_(workflow) {}

  // Does nothing unless the run is the one that the validation awaits.
  void take(const CheckRun& checks);

 private:
  // A part that is gone logs no error and fails no test, so nothing else would miss it.
  [[nodiscard]] bool parts_are_back(const CheckRun& run, const std::vector<CheckResult>& listed_by);
  // For checks that failed and gave no signal, and so say nothing of the cause. Returns whether the validation is over.
  [[nodiscard]] bool fail_for_silent_checks(const std::vector<CheckResult>& results);
  void judge(const std::vector<CheckResult>& results);

  NodeCase& case_;
  FaultTracker& faults_;
  PartList& parts_;
  NodeHealth& health_;
  SiteChecks& site_checks_;
  Conditions& health_reports_;
  const ValidationNeeds& needs_;
  ValidationFaults& validation_faults_;
  const FabricValidator& fabric_validator_;
  Triage& triage_;
  Workflow& workflow_;
};

}  // namespace gpumend
