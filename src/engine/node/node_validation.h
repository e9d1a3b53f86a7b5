#pragma once

#include "engine/node/fabric_validator.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/job_validator.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/request_list.h"
#include "engine/node/validation_faults.h"
#include "engine/node/validation_needs.h"

namespace gpumend {

// A node returns only when its fault is gone, its checks pass, and its log stays quiet for the soak time. This part
// leads a validation through those steps. ValidationChecks judges the results of the agent's checks.
class NodeValidation : NodePart {
 public:
  NodeValidation(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, RequestList& requests,
                 NodeHealth& health, const ValidationNeeds& needs, ValidationFaults& validation_faults,
                 JobValidator& job_validator, FabricValidator& fabric_validator)
      : NodePart(node),
        signals_(whole.record.signals),
        scheduler_(whole.live.scheduler),
        case_(incident),
        faults_(faults),
        requests_(requests),
        health_(health),
        needs_(needs),
        validation_faults_(validation_faults),
        job_validator_(job_validator),
        fabric_validator_(fabric_validator) {}

  // The incident has just entered Validating.
  [[nodiscard]] ValidationResult start(const std::string& why, std::string_view actor);
  // The scheduler has just shown the node under its cordon. No test under load runs beside a job.
  void take_status();
  // A suite may take hours, so the page for a stalled validation is put off for as long as the suite moves on.
  void take_progress(const TestProgress& progress, Time expected_end);
  // Only a report can pass a validation, because silence is not quiet.
  [[nodiscard]] ValidationResult take_report(const AgentReport& report);
  // Part of the log could not be read, so the soak begins again.
  void restart_soak();
  // Asks again for checks that could not run, when it is time to.
  void retry_checks();

 private:
  void ask_for_checks();
  [[nodiscard]] ValidationResult await_detectors(Time soak_end);
  [[nodiscard]] ValidationResult pass_unless_still_broken(std::string outcome) const;

  SignalSet& signals_;
  SchedulerExchange& scheduler_;
  NodeCase& case_;
  FaultTracker& faults_;
  RequestList& requests_;
  NodeHealth& health_;
  const ValidationNeeds& needs_;
  ValidationFaults& validation_faults_;
  JobValidator& job_validator_;
  FabricValidator& fabric_validator_;
};

}  // namespace gpumend
