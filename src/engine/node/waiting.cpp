#include "engine/node/waiting.h"

#include "engine/fleet/hosts.h"
#include "engine/node/clones.h"
#include "engine/node/jobs_at_stake.h"
#include "engine/node/node_view.h"
#include "engine/repair/tickets.h"

namespace gpumend {
namespace {

Blocker waiting_to_drain(const Fleet& fleet, const Node& node, const NodeIncident& incident, Time now) {
  if (auto held = blocker(Intent::plan, fleet, node, now)) return std::move(*held);
  if (auto neighbour = blocker_of_neighbours(fleet, node, now)) return std::move(*neighbour);
  const std::vector<Job>& jobs = node.status().jobs;
  const std::optional<Time> wait_ends = eviction_time(node);
  if (!jobs.empty() && !incident.drain.first_eviction && (!wait_ends || now < *wait_ends) &&
      !just_checkpointed(node, now)) {
    return {describe(jobs) + (wait_ends && (!incident.fault.job_lost || node.live.scheduler.own_jobs() < jobs.size())
                                  ? " to checkpoint or end"
                                  : " to end"),
            wait_ends};
  }
  if (auto wait = blocker(Intent::act, fleet, node, now)) return std::move(*wait);
  if (const EvidenceCollection& saving = node.live.collection; saving.awaits_agent || saving.awaits_bmc)
    return {"its evidence to be saved", saving.deadline};
  if (!incident.drain.blocked.empty()) return {"an eviction to be allowed: " + incident.drain.blocked};
  const Action action = incident.repair ? incident.repair->action : Action::none;
  const auto& others = action == Action::gpu_reset ? node.status().gpu_holders : node.status().bystanders;
  if (!jobs.empty() || (incident.drain.first_eviction && !others.empty()))
    return {describe_evicted(node.status(), action) + " to leave after eviction"};
  return {"the scheduler to show it idle"};
}

Blocker waiting_to_clear(const Fleet& fleet, const Node& node, const NodeIncident& incident, Time now) {
  if (incident.repair && incident.awaits_answer())
    return {fmt::format("a person to approve or reject repair {}", incident.repair->id), incident.repair->deadline};
  const NodeStatus& status = node.status();
  const bool busy = !status.jobs.empty() || !status.bystanders.empty();
  if (busy && incident.is_draining()) return waiting_to_drain(fleet, node, incident, now);
  if (busy) return {describe_work(status) + " to end"};
  return blocker_of_neighbours(fleet, node, now).value_or(Blocker{"the scheduler to show it idle"});
}

Blocker waiting_for_action(const Node& node, const Repair& repair, const phase::Repairing& issued) {
  std::string what = restarts_node(repair.action) ? "a new boot" : "its repair to end";
  if (issued.outcome == ActionOutcome::failed)
    what += fmt::format(", although the {} reported a failure ({})", repair.action, issued.detail);
  if (const std::string& problem = node.live.action.power_problem; !problem.empty())
    what += fmt::format(". The machine may be off ({})", problem);
  return {std::move(what), issued.deadline};
}

Blocker waiting_to_be_fit(const Node& node) { return {"the scheduler to accept it, because " + node.status().unfit}; }

Blocker waiting_to_validate(const Fleet& fleet, const Node& node, const phase::Validating& validation, Time now) {
  if (!validation.obstacle.empty()) return {"a person, because " + validation.obstacle};
  if (node.record.membership.powered_down()) return {"the scheduler to power it up"};
  if (validation.soak_until && !node.status().unfit.empty()) return waiting_to_be_fit(node);
  if (validation.awaits_idle) {
    const std::vector<Job>& jobs = node.status().jobs;
    return {jobs.empty() ? "the scheduler to show it idle" : describe(jobs) + " to end, before its tests"};
  }
  if (const auto& progress = node.live.progress; progress && progress->task == validation.task)
    return {fmt::format("test {} of {}, {}", progress->step, progress->steps, progress->test)};
  if (node.record.log.boot.empty()) return {"its agent to enrol"};
  if (!validation.soak_until) return {"the agent to run its checks"};
  if (!node.live.agent.log_problem.empty())
    return {"a person, because the agent cannot read its log: " + node.live.agent.log_problem};
  if (fleet.settings.test_job && !validation.job_passed)
    return {node.live.validation_job.call ? "its validation job"
                                          : "the scheduler to show it idle and ready for its validation job"};
  if (now < *validation.soak_until) return {"a quiet log", validation.soak_until};
  for (const RepairRequest& request : node.record.requests) {
    if (request.state == RequestState::accepted && request.standing())
      return {request.detector + " to withdraw its request", *validation.soak_until + node.policy->validation.timeout};
  }
  if (validation.fabric == FabricValidation::survey) return {"a survey that shows its links sound"};
  if (validation.fabric == FabricValidation::sweep)
    return {"a sweep beside idle nodes; its reservation keeps jobs off it"};
  return {validation.fabric == FabricValidation::none ? "the agent to confirm a quiet log"
                                                      : "the scheduler to reserve it for a sweep"};
}

}  // namespace

Blocker waiting_for(const Fleet& fleet, const Node& node, Time now) {
  if (!node.record.incident) return {};
  const NodeIncident& incident = *node.record.incident;
  const Repair none;
  const Repair& repair = incident.repair ? *incident.repair : none;
  const std::string answer = fmt::format("a person to approve or reject repair {}", repair.id);
  const bool technician_may_work = incident.in<phase::Ticketed>() && incident.ticket && incident.ticket->free_to_touch;
  if (only_observes(node) && !technician_may_work)
    return {"a person to run 'gpumend release', because the mode is now observe"};
  if (!node.live.scheduler.error().empty()) return {"the scheduler, which failed: " + node.live.scheduler.error()};
  if (auto dispute = blocker_of_dispute(node, now)) return {std::move(dispute->what)};
  if (out_of_service(node.record) && !incident.cordon.in_place() && !awaits_sweep(node.record)) {
    if (auto held = blocker(Intent::cordon, fleet, node, now)) return std::move(*held);
  }
  switch (incident.stage()) {
    case Stage::confirming: return {incident.repair ? answer : "the agent to run its checks"};
    case Stage::queued: return blocker(Intent::leave_service, fleet, node, now).value_or(Blocker{"its turn"});
    case Stage::planning: return {"the scheduler to confirm its cordon"};
    case Stage::held: return blocker(Intent::plan, fleet, node, now).value_or(Blocker{"a fresh look at it"});
    case Stage::awaiting_approval: return {answer, repair.deadline};
    case Stage::draining: return waiting_to_drain(fleet, node, incident, now);
    case Stage::repairing: return waiting_for_action(node, repair, std::get<phase::Repairing>(incident.phase));
    case Stage::validating: return waiting_to_validate(fleet, node, *incident.validation(), now);
    case Stage::releasing:
      if (auto held = blocker(Intent::release, fleet, node, now)) return std::move(*held);
      if (!node.status().unfit.empty()) return waiting_to_be_fit(node);
      return {node.status().reachable ? "the scheduler to lift its cordon" : "the scheduler to reach it again"};
    case Stage::retired: return {incident.remind_at ? "the scheduler to confirm its cordon" : ""};
    case Stage::rejected: return {"a person to run 'gpumend repair' or 'gpumend release'"};
    case Stage::ticketed: break;
  }
  if (incident.ticket && incident.ticket->remote)
    return {fmt::format("an administrator to see to ticket {}", incident.ticket->id)};
  const Ticket ticket = incident.ticket.value_or(Ticket());
  const std::string technician = fmt::format("{} to finish ticket {}", addressee_of(ticket), ticket.id);
  if (incident.ticket && incident.ticket->free_to_touch) return {technician};
  Blocker first = waiting_to_clear(fleet, node, incident, now);
  first.what += ", and then " + technician;
  return first;
}

std::string revision_of(const NodeRecord& node) {
  if (!node.incident) return "none";
  const NodeIncident& incident = *node.incident;
  std::string text = fmt::format("{}-{}", incident.id, incident.fault.signature);
  for (const OpenFault& fault : node.faults) text += "+" + fault.diagnosis.signature;
  if (const auto& repair = incident.repair)
    text += fmt::format("-{}{}{}", repair->action, repair->id, repair->approved_by.empty() ? "" : "-approved");
  if (const auto& ticket = incident.ticket) text += fmt::format("-{}{}", ticket->state, ticket->id);
  if (incident.in<phase::Rejected>()) text += "-rejected";
  if (incident.release_requested()) text += "-released";
  return text;
}

}  // namespace gpumend
