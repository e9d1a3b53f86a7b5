#include "engine/node/node_step.h"

#include "engine/fleet/hosts.h"
#include "engine/reports.h"

namespace gpumend {
namespace {

constexpr Duration longest_test = 60 * 24h;

}  // namespace

NodeStep::NodeStep(Fleet& fleet, Node& node, Outputs& outputs)
    : fleet_(fleet),
      node_(node),
      out_(outputs),
      before_(node.record),
      log_(node.record, outputs),
      health_(node.health, log_, outputs),
      base_(fleet, node, health_, log_, outputs, wake_),
      attempts_(node.record.attempts),
      old_faults_(node.record),
      faults_(base_, node.record.faults, node.record.signals),
      parts_(base_, health_, fleet.peers),
      requests_(base_, node.record.requests, node.record.signals),
      breakers_(fleet, outputs),
      learning_(base_, node.record, attempts_, faults_, fleet.track_record, breakers_),
      case_(base_, node, health_, attempts_, old_faults_, learning_),
      cordoning_(base_, node, case_),
      neighbours_(base_, node),
      evidence_(base_, node),
      drain_(base_, node, fleet.pacing, case_, cordoning_, neighbours_, evidence_),
      hosts_left_(base_, node, case_, parts_),
      action_(base_, node, case_, faults_, attempts_, requests_, hosts_left_),
      needs_(base_, faults_),
      validation_faults_(base_, node, case_, health_, learning_, needs_),
      job_validator_(base_, node, case_),
      fabric_validator_(base_, node, fleet.fabric, case_, cordoning_),
      validation_(base_, node, case_, faults_, requests_, health_, needs_, validation_faults_, job_validator_,
                  fabric_validator_),
      release_(base_, node, case_, faults_, parts_, requests_, cordoning_, needs_, fabric_validator_),
      site_checks_(base_, node, case_, faults_),
      tickets_(base_, case_, attempts_, faults_, parts_, site_checks_, neighbours_),
      target_(base_, node,
              {case_, faults_, attempts_, requests_, learning_, drain_, action_, validation_, release_, tickets_}),
      workflow_(case_, target_, fleet.safeguards(outputs.now()), fleet.track_record, outputs),
      admission_(base_, case_, faults_, attempts_, learning_),
      revision_(base_, node, case_, faults_, learning_),
      triage_(base_, node, case_, faults_, parts_, learning_, admission_, revision_, validation_faults_, tickets_,
              workflow_),
      ticket_review_(base_, case_, site_checks_, workflow_),
      reachability_(base_, node, cordoning_, triage_),
      health_reports_(base_, node, case_, health_, parts_, faults_, triage_),
      validation_checks_(base_, case_, faults_, parts_, health_, site_checks_, health_reports_, needs_,
                         validation_faults_, fabric_validator_, triage_, workflow_),
      inquiry_(base_, case_, old_faults_, faults_, requests_, site_checks_, admission_, triage_, workflow_),
      idle_tests_(base_, node, fleet.pacing, case_, cordoning_, health_, parts_, triage_),
      service_life_(base_, node, case_, health_, parts_, attempts_, faults_, old_faults_, requests_, hosts_left_,
                    admission_, workflow_),
      boots_(base_, node, case_, faults_, old_faults_, requests_, idle_tests_, triage_, workflow_),
      kernel_log_(base_, boots_, old_faults_, validation_, triage_),
      recognition_(base_, node, case_, boots_, workflow_),
      membership_(base_, node, case_, faults_, cordoning_, requests_, hosts_left_, workflow_),
      enrolment_(base_, node, case_, boots_, service_life_, membership_),
      renaming_(base_, node, case_, health_, membership_, enrolment_),
      lost_cordons_(base_, node, fleet.pacing, case_, faults_, cordoning_, admission_, service_life_, workflow_),
      observing_(base_, node, case_, cordoning_, tickets_, release_, workflow_),
      scheduler_answers_(base_, node, case_, cordoning_, admission_, drain_, tickets_, release_, fabric_validator_,
                         reachability_, workflow_),
      detector_requests_(base_, node, requests_, attempts_, faults_, inquiry_, triage_),
      fabric_signals_(base_, node, faults_, triage_),
      commands_(base_, case_, faults_, parts_, health_, requests_, neighbours_, hosts_left_, admission_, triage_,
                workflow_),
      upkeep_(base_, node, case_, faults_, cordoning_, validation_, admission_, inquiry_, workflow_) {}

void NodeStep::start() {
  node_.live.agent.listening_since = out_.now();
  upkeep_.resume();
  lost_cordons_.start();
  reconfigure();
}

void NodeStep::reconfigure() {
  const NodeRecord& record = node_.record;
  node_.live.scheduler.read_at(out_.now());
  if (!record.incident && !record.signals.empty()) {
    faults_.apply_mutes();
    triage_.review(false);
  }
  // A fault that came while the mode was observe has not yet stopped the node's validation.
  if (record.incident && record.incident->validation() != nullptr && !record.incident->makes_room() &&
      faults_.any_shows())
    triage_.review(false);
  observing_.announce();
}

void NodeStep::take(const AgentReport& report) {
  AgentContact& agent = node_.live.agent;
  const Boxed<NodeIncident>& incident = node_.record.incident;
  if (retired(node_.record)) {
    agent.heard = out_.now();
    return;
  }
  if (!recognition_.recognise(report)) return;
  if (!agent.heard || !incident) node_.live.scheduler.read_at(out_.now());
  agent.heard = out_.now();
  membership_.agent_reported();
  // Taking a later batch would hide the gap, and a log with a gap vouches for nothing.
  const bool has_gap = has_forgotten(node_.record, report.acknowledged);
  agent.restating = has_gap || (agent.restating && !report.caught_up);
  if (has_gap) return;

  reachability_.reached();
  agent.log_problem = report.problem;
  if (!report.problem.empty() && log_.should_log("unreadable log"))
    log_.page("The agent cannot read the kernel log, so faults go unseen: " + report.problem);
  if (report.batch) kernel_log_.take(*report.batch);
  if (report.caught_up) faults_.note_log_read_past_treatment();
  if (report.progress) take_progress(*report.progress);
  if (report.collected) evidence_.agent_is_done(*report.collected);
  if (report.acted && incident && incident->in<phase::Repairing>() && case_.repairing().by_agent)
    take(event::Acted{node_.record.name, report.acted->repair, report.acted->outcome, report.acted->detail});
  // The results of a task come first, since they say more than the passive checks that ran with it.
  if (report.checks && !only_observes(node_)) take_checks(*report.checks);
  if (report.health) health_reports_.take_health(*report.health);
  if (report.job_refused) scheduler_answers_.job_was_refused();
  if (incident && incident->in<phase::Validating>() && !only_observes(node_))
    workflow_.end_validation(validation_.take_report(report));
}

void NodeStep::take_progress(const TestProgress& progress) {
  const Time expected_end = out_.now() + std::min(progress.limit, longest_test) + node_.policy->validation.timeout;
  if (std::exchange(node_.live.progress, progress) != progress) idle_tests_.extend(progress.task, expected_end);
  validation_.take_progress(progress, expected_end);
}

// Each of these parts knows the task that it awaits, and ignores the results of any other.
void NodeStep::take_checks(const CheckRun& run) {
  validation_checks_.take(run);
  inquiry_.take_checks(run);
  idle_tests_.take_results(run);
  if (site_checks_.take_results(run)) triage_.review(true);
}

void NodeStep::take(const event::Status& event) {
  const std::optional<Call> call = node_.live.scheduler.end(event.call);
  if (!call || call->stale) return;
  const std::optional<Result<NodeStatus>> taken = membership_.take_status(event.status);
  if (!taken) return;
  const Result<NodeStatus>& status = *taken;
  if (call->kind == Call::Kind::read_membership) return scheduler_answers_.take_status(call->kind, status);
  if (node_.record.seeks_cordon && status && lost_cordons_.take_back(*status)) observing_.announce();
  if (only_observes(node_) && out_of_service(node_.record)) return observing_.take_status(status);
  switch (call->kind) {
    case Call::Kind::read_in_service: return reachability_.take_status(status);
    case Call::Kind::read_for_idle_test: return idle_tests_.take_status(status, false);
    case Call::Kind::read_after_idle_test: return idle_tests_.take_status(status, true);
    default: return scheduler_answers_.take_status(call->kind, status);
  }
}

void NodeStep::finish() {
  const NodeRecord& record = node_.record;
  if (record.log.boot != before_.log.boot) membership_.boot_changed();
  membership_.tend();
  cordoning_.tend_reservation();
  if (record.incident && faults_.excuse_outages()) triage_.review(true);
  if (!only_observes(node_)) ticket_review_.review();
  admission_.open_incident_for_faults(out_of_service(before_));
  if (!record.incident && !record.membership.absence) inquiry_.take_up_old_fault();
  if (only_observes(node_)) {
    observing_.tend();
  } else {
    upkeep_.tend();
  }

  site_checks_.rerun_failed_scripts();
  if (!record.incident) {
    requests_.end_all(RequestState::dismissed, "the matter was dropped; the node's history says why");
  } else if (!record.incident->repair && !record.incident->ticket) {
    case_.edit().may_enrol = false;
  }
  fabric_validator_.ask_for_survey_if_awaited();
  lost_cordons_.search();
  if (const Ticket* ticket = record.incident || before_.incident ? quarantine_of_host(fleet_, node_) : nullptr)
    out_.follow_ups().quarantines_to_review.insert(ticket->node);
  if (!out_of_service(record)) reachability_.watch_silence();
  save_health();  // the idle tests go by what the packed record says
  idle_tests_.tend();
  case_.account_for_outage();

  fleet_.set_wake(node_, wake_);
  fleet_.reindex(before_, node_, out_.now());
  if (record != before_) out_.records().nodes.push_back(record);
  save_health();
}

void NodeStep::save_health() {
  if (health_.save() && node_.record.incident)
    case_.edit().doubt = "its health record was damaged, so validation cannot tell that a part is gone";
}

}  // namespace gpumend
