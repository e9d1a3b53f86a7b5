#pragma once

#include "engine/fleet/breaker_care.h"
#include "engine/node/admission.h"
#include "engine/node/boots.h"
#include "engine/node/commands.h"
#include "engine/node/conditions.h"
#include "engine/node/detector_requests.h"
#include "engine/node/enrolment.h"
#include "engine/node/evidence_collector.h"
#include "engine/node/fabric_signals.h"
#include "engine/node/fabric_validator.h"
#include "engine/node/identity.h"
#include "engine/node/idle_tests.h"
#include "engine/node/inquiry.h"
#include "engine/node/job_validator.h"
#include "engine/node/kernel_log.h"
#include "engine/node/lost_cordons.h"
#include "engine/node/membership_tracker.h"
#include "engine/node/neighbours.h"
#include "engine/node/node_action.h"
#include "engine/node/node_drain.h"
#include "engine/node/node_release.h"
#include "engine/node/node_target.h"
#include "engine/node/node_tickets.h"
#include "engine/node/node_validation.h"
#include "engine/node/observing.h"
#include "engine/node/quarantines.h"
#include "engine/node/reachability.h"
#include "engine/node/renaming.h"
#include "engine/node/revision.h"
#include "engine/node/scheduler_answers.h"
#include "engine/node/service_life.h"
#include "engine/node/site_checks.h"
#include "engine/node/ticket_review.h"
#include "engine/node/triage.h"
#include "engine/node/upkeep.h"
#include "engine/node/validation_checks.h"
#include "engine/node/validation_faults.h"
#include "engine/node/validation_needs.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// One node's share of one step of the engine. It builds the node's parts, gives each the state that it may change, and
// routes events to them. Make one call, and then call `finish`. A call that is refused has changed nothing.
//
// A part uses only parts that are declared above it here.
class NodeStep {
 public:
  NodeStep(Fleet& fleet, Node& node, Outputs& outputs);
  NodeStep(const NodeStep&) = delete;
  NodeStep& operator=(const NodeStep&) = delete;
  ~NodeStep() = default;

  void start();
  // The settings may have changed.
  void reconfigure();
  // Does what the time calls for, and puts the changes into the step.
  void finish();

  void take(const AgentReport& report);
  // ---- The results of effects
  void take(const event::Status& event);
  void take(const event::Written& event) { scheduler_answers_.take_answer_to_write(event); }
  void take(const event::Acted& event) { workflow_.end_action(action_.take_answer(event)); }
  void take(const event::PowerChecked& event) { action_.take_power_check(event); }
  void take(const event::Undone& event) { action_.take_answer_to_undo(event); }
  void take(const event::Collected& event) { evidence_.take(event); }
  void take(const event::Tested& event) { workflow_.end_validation(job_validator_.take_result(event)); }

  // ---- The parts that the engine calls directly
  [[nodiscard]] Admission& admission() { return admission_; }
  [[nodiscard]] NodeCommands& commands() { return commands_; }
  [[nodiscard]] DetectorRequests& detector_requests() { return detector_requests_; }
  [[nodiscard]] Enrolment& enrolment() { return enrolment_; }
  [[nodiscard]] FabricSignals& fabric_signals() { return fabric_signals_; }
  [[nodiscard]] Inquiry& inquiry() { return inquiry_; }
  [[nodiscard]] MembershipTracker& membership() { return membership_; }
  [[nodiscard]] Renaming& renaming() { return renaming_; }
  [[nodiscard]] Quarantines& quarantines() { return hosts_left_; }
  [[nodiscard]] ServiceLife& service_life() { return service_life_; }
  void take_back_reservation() { cordoning_.take_back_reservation(); }

 private:
  void take_progress(const TestProgress& progress);
  void take_checks(const CheckRun& run);
  void save_health();

  Fleet& fleet_;
  Node& node_;
  Outputs& out_;
  NodeRecord before_;
  std::optional<Time> wake_;

  // ---- The node's records
  NodeLog log_;
  NodeHealth health_;
  NodePart base_;
  Attempts attempts_;
  OldFaults old_faults_;
  FaultTracker faults_;
  PartList parts_;
  RequestList requests_;
  BreakerCare breakers_;
  Learning learning_;
  NodeCase case_;
  Cordoning cordoning_;

  // ---- The work of each phase. The workflow calls these parts.
  Neighbours neighbours_;
  EvidenceCollector evidence_;
  NodeDrain drain_;
  Quarantines hosts_left_;
  NodeAction action_;
  ValidationNeeds needs_;
  ValidationFaults validation_faults_;
  JobValidator job_validator_;
  FabricValidator fabric_validator_;
  NodeValidation validation_;
  NodeRelease release_;
  SiteChecks site_checks_;
  NodeTickets tickets_;
  NodeTarget target_;
  Workflow workflow_;

  // ---- What events and time set going. These parts may call the workflow.
  Admission admission_;
  Revision revision_;
  Triage triage_;
  TicketReview ticket_review_;
  Reachability reachability_;
  Conditions health_reports_;
  ValidationChecks validation_checks_;
  Inquiry inquiry_;
  IdleTests idle_tests_;
  ServiceLife service_life_;
  Boots boots_;
  KernelLogIntake kernel_log_;
  Identity recognition_;
  MembershipTracker membership_;
  Enrolment enrolment_;
  Renaming renaming_;
  LostCordons lost_cordons_;
  Observing observing_;
  SchedulerAnswers scheduler_answers_;
  DetectorRequests detector_requests_;
  FabricSignals fabric_signals_;
  NodeCommands commands_;
  Upkeep upkeep_;
};

}  // namespace gpumend
