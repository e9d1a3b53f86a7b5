#pragma once

#include "engine/node/learning.h"
#include "engine/node/old_faults.h"
#include "engine/node/parts.h"
#include "engine/repair/incident_editor.h"

namespace gpumend {

// Opens, edits and closes a node's incident. It keeps the rest of the node in step when the incident changes its phase.
class NodeCase final : NodePart, public IncidentEditor {
 public:
  NodeCase(const NodePart& node, Node& whole, NodeHealth& health, Attempts& attempts, OldFaults& old_faults,
           Learning& learning)
      : NodePart(node),
        IncidentEditor(out_, policy_),
        incident_(whole.record.incident),
        outage_(whole.record.outage),
        job_refused_(whole.record.job_refused),
        overridden_(whole.record.overridden),
        scheduler_(whole.live.scheduler),
        validation_job_(whole.live.validation_job),
        health_(health),
        attempts_(attempts),
        old_faults_(old_faults),
        learning_(learning) {}

  [[nodiscard]] NodeIncident& edit() override { return *incident_; }
  // Both throw std::logic_error in any other phase. A release keeps the validation that led to it.
  [[nodiscard]] phase::Validating& validation();
  [[nodiscard]] phase::Repairing& repairing();
  HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor) override;
  void count_as_action(HistoryEntry& entry, Action action) const override { entry.action = action; }

  void open(Diagnosis fault, Phase first);
  void close();
  // Cancels the ticket of a machine that has left the fleet. No job can reach that machine, so nobody is paged.
  void withdraw_ticket(const std::string& why);
  // Someone is about to return the node without validation. `act` says who and how. It pages if the node has a fault
  // that stands, or a ticket.
  void page_for_override(const std::string& act);
  void forget_override() { overridden_.clear(); }
  // Makes this the fault that the incident works on.
  void adopt(const Diagnosis& fault);
  // Gives the fault's part its serial number, if that was not known when the fault was logged.
  void add_serial_to_fault(const PartList& parts);
  // Adopts an open fault that has waited for its turn. The caller then moves the incident to Planning.
  void take_up(const OpenFault& fault);
  // Gives an incident whose node has not been cordoned yet the reason that names its present fault.
  void rename_cordon();

  void fail_test_run(const std::string& why) { health_.end_test_run(TestState::failed, why); }
  // Moves to Releasing without a validation that has passed. What a validation under way has shown is kept.
  void cut_short(phase::Releasing release);

  // A fault from before enrolment is being confirmed, and another matter comes first. It is taken up again after that.
  void postpone_inquiry();
  void close_inquiry_for_now();

  // Starts, updates or ends the record of the node's time out of service.
  void account_for_outage();
  // The node has been seen with no job, which is when its GPUs begin to be lost.
  void note_idle();

 private:
  void moved(Stage from) override;
  void learn(bool cured) override { learning_.note_outcome(cured); }
  void repair_ended(const Repair& repair) override;
  void ticket_ended(Ticket& ticket) override;
  void ticket_dropped(const Ticket&) override {}

  Boxed<NodeIncident>& incident_;
  std::optional<Outage>& outage_;
  std::optional<Time>& job_refused_;
  std::string& overridden_;
  SchedulerExchange& scheduler_;
  ValidationJob& validation_job_;
  NodeHealth& health_;
  Attempts& attempts_;
  OldFaults& old_faults_;
  Learning& learning_;
};

}  // namespace gpumend
