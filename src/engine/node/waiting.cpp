#include "engine/node/waiting.h"

#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/hosts.h"
#include "engine/node/identity.h"
#include "engine/node/node_links.h"
#include "engine/write_holds.h"
#include "policy/learning.h"

namespace gpumend {
namespace {

constexpr std::size_t jobs_named = 5;

Blocker waiting_to_drain(const Fleet& fleet, const Node& node, const Incident& incident, Time now) {
  if (auto held = blocker_to_planning(fleet, node, now)) return std::move(*held);
  if (auto neighbour = blocker_of_neighbours(fleet, node, now)) return std::move(*neighbour);
  const std::vector<Job>& jobs = node.live.status.jobs;
  const std::optional<Time> wait_ends = eviction_time(node);
  if (!jobs.empty() && !incident.drain.first_eviction && (!wait_ends || now < *wait_ends) &&
      !just_checkpointed(node, now)) {
    return {describe(jobs) + (wait_ends && (!incident.fault.job_lost || node.live.own_jobs < jobs.size())
                                  ? " to checkpoint or end"
                                  : " to end"),
            wait_ends};
  }
  if (auto blocker = blocker_to_acting(fleet, node, now)) return std::move(*blocker);
  if (const Collection& saving = node.live.collection; saving.awaits_agent || saving.awaits_bmc)
    return {"its evidence to be saved", saving.deadline};
  if (!incident.drain.blocked.empty()) return {"an eviction to be allowed: " + incident.drain.blocked};
  if (!jobs.empty() || (incident.drain.first_eviction && !node.live.status.bystanders.empty()))
    return {describe_work(node.live.status) + " to leave after eviction"};
  return {"the scheduler to show it idle"};
}

Blocker waiting_to_clear(const Fleet& fleet, const Node& node, const Incident& incident, Time now) {
  if (incident.repair && awaits_answer(incident))
    return {fmt::format("a person to approve or reject repair {}", incident.repair->id), incident.repair->deadline};
  const NodeStatus& status = node.live.status;
  const bool busy = !status.jobs.empty() || !status.bystanders.empty();
  if (busy && is_draining(incident)) return waiting_to_drain(fleet, node, incident, now);
  if (busy) return {describe_work(status) + " to end"};
  return blocker_of_neighbours(fleet, node, now).value_or(Blocker{"the scheduler to show it idle"});
}

Blocker waiting_to_validate(const Fleet& fleet, const Node& node, const Validation& validation, Time now) {
  if (!validation.obstacle.empty()) return {"a person, because " + validation.obstacle};
  if (validation.awaits_look) {
    const std::vector<Job>& jobs = node.live.status.jobs;
    return {jobs.empty() ? "the scheduler to show it idle" : describe(jobs) + " to end, before its tests"};
  }
  if (const auto& progress = node.live.progress; progress && progress->task == validation.task)
    return {fmt::format("test {} of {}, {}", progress->step, progress->steps, progress->test)};
  if (node.record.log.boot.empty()) return {"its agent to enrol"};
  if (!validation.soak_until) return {"the agent to run its checks"};
  if (!node.live.log_problem.empty())
    return {"a person, because the agent cannot read its log: " + node.live.log_problem};
  if (fleet.settings.test_job && !validation.job_passed)
    return {node.live.test_job ? "its validation job"
                               : "the scheduler to show it idle and ready for its validation job"};
  if (now < *validation.soak_until) return {"a quiet log", validation.soak_until};
  for (const RepairRequest& request : node.record.requests) {
    if (request.state == RequestState::accepted && request.standing())
      return {request.detector + " to withdraw its request", *validation.soak_until + node.policy->validation.timeout};
  }
  if (validation.proof == FabricValidation::survey) return {"a survey that shows its links sound"};
  if (validation.proof == FabricValidation::sweep)
    return {"a sweep beside idle nodes; its reservation keeps jobs off it"};
  return {validation.proof == FabricValidation::none ? "the agent to confirm a quiet log"
                                                     : "the scheduler to reserve it for a sweep"};
}

std::vector<Choice> choices_for(const Fleet& fleet, const Node& node, Time now) {
  const Boxed<Incident>& incident = node.record.incident;
  const Stage stage = incident ? incident->stage : Stage::queued;
  if (node.policy->mode == Mode::observe || stage == Stage::retired || stage == Stage::repairing) return {};
  const std::string signature = incident ? incident->fault.signature : "";
  std::vector<Choice> choices{choice_of(fleet, signature, Action::validate)};
  for (const auto& [action, timeout] : fleet.executors_for(node, now)) {
    const bool needs_service = action == Action::restart_service && fleet.settings.means.contains(action);
    if (needs_service && (!incident || service_of(incident->fault.component).empty())) continue;
    choices.push_back(choice_of(fleet, signature, action));
  }
  if (!incident || !waits_for_technician(*incident) || may_evict_for_ticket(node))
    choices.push_back(choice_of(fleet, signature, Action::ticket));
  return choices;
}

std::string what_follows(const Node& node, const Incident& incident, Action next_rung) {
  const Action action = incident.repair ? incident.repair->action : next_rung;
  if (incident.fault.signature == shared_host_signature && !incident.repair && incident.last_failure.empty() &&
      incident.stage <= Stage::held)
    return "It is cordoned until the work on its host is over, and is then validated.";
  switch (incident.stage) {
    case Stage::inquiry: return "It stays in service unless a check fails or a person approves.";
    case Stage::queued: return fmt::format("It is cordoned, and a {} follows.", action);
    case Stage::planning:
    case Stage::held: return fmt::format("If the fault is still there, a {} follows.", action);
    case Stage::awaiting_approval:
      return fmt::format(
          "Once approved, the node is drained for the {}. With no answer by then, {}.", action,
          incident.repair && incident.repair->proceeds ? "it goes ahead anyway" : "a person is paged again");
    case Stage::draining:
      return node.live.status.jobs.empty() || !eviction_time(node)
                 ? fmt::format("The {} is issued.", action)
                 : fmt::format("Jobs that are still there are evicted, and the {} is issued.", action);
    case Stage::repairing:
      return fmt::format("It is validated. If the {} has not worked by then, a {} follows.", action, next_rung);
    case Stage::validating: return fmt::format("It returns to service. If validation fails, a {} follows.", next_rung);
    case Stage::releasing:
      return incident.makes_room ? "It is in service until there is room for it again." : "It returns to service.";
    case Stage::retired: return "Nothing. 'gpumend burn-in' would bring it back as a new node.";
    case Stage::parked: return "Nothing, until a person decides.";
    case Stage::ticketed: break;
  }
  if (waits_for_administrator(incident)) return "Once the check passes, it is validated and returns to service.";
  if (incident.ticket && !incident.ticket->free_to_touch)
    return "Once the machine is idle, its ticket says that it is free to touch.";
  return "After 'gpumend done' it is validated, and returns to service or has its ticket reopened.";
}

}  // namespace

Blocker waiting_for(const Fleet& fleet, const Node& node, Time now) {
  if (!node.record.incident) return {};
  const Incident& incident = *node.record.incident;
  const Repair none;
  const Repair& repair = incident.repair ? *incident.repair : none;
  const std::string answer = fmt::format("a person to approve or reject repair {}", repair.id);
  const bool technician_may_work =
      incident.stage == Stage::ticketed && incident.ticket && incident.ticket->free_to_touch;
  if (only_observes(node) && !technician_may_work)
    return {"a person to run 'gpumend release', because the mode is now observe"};
  if (!node.live.scheduler_error.empty()) return {"the scheduler, which failed: " + node.live.scheduler_error};
  if (auto dispute = blocker_of_dispute(node, now)) return {std::move(dispute->what)};
  if (out_of_service(node.record) && incident.cordon.hold == CordonOwner::none && !awaits_sweep(node.record)) {
    if (auto held = blocker_to_cordoning(fleet, node, now)) return std::move(*held);
  }
  switch (incident.stage) {
    case Stage::inquiry: return {incident.repair ? answer : "the agent to run its checks"};
    case Stage::queued: return blocker_to_leaving(fleet, node, now).value_or(Blocker{"its turn"});
    case Stage::planning: return {"the scheduler to confirm its cordon"};
    case Stage::held: return blocker_to_planning(fleet, node, now).value_or(Blocker{"a fresh look at it"});
    case Stage::awaiting_approval: return {answer, repair.deadline};
    case Stage::draining: return waiting_to_drain(fleet, node, incident, now);
    case Stage::repairing:
      return {restarts_node(repair.action) ? "a new boot" : "its repair to end", incident.issued.deadline};
    case Stage::validating: return waiting_to_validate(fleet, node, incident.validation, now);
    case Stage::releasing:
      if (auto held = blocker_to_releasing(fleet, node, now)) return std::move(*held);
      return {node.live.status.reachable ? "the scheduler to lift its cordon" : "the scheduler to reach it again"};
    case Stage::retired: return {incident.remind_at ? "the scheduler to confirm its cordon" : ""};
    case Stage::parked: return {"a person to run 'gpumend repair' or 'gpumend release'"};
    case Stage::ticketed: break;
  }
  if (incident.ticket && incident.ticket->remote)
    return {fmt::format("an administrator to see to ticket {}", incident.ticket->id)};
  const std::string technician =
      fmt::format("a technician to finish ticket {}", incident.ticket ? incident.ticket->id : 0);
  if (incident.ticket && incident.ticket->free_to_touch) return {technician};
  Blocker first = waiting_to_clear(fleet, node, incident, now);
  first.what += ", and then " + technician;
  return first;
}

bool may_evict_for_ticket(const Node& node) {
  const auto& incident = node.record.incident;
  const NodeStatus& status = node.live.status;
  if (!incident || !waits_for_technician(*incident)) return false;
  return status.jobs.empty() ? !status.bystanders.empty() : eviction_time(node).has_value();
}

std::string revision_of(const NodeRecord& node) {
  if (!node.incident) return "none";
  const Incident& incident = *node.incident;
  std::string text = fmt::format("{}-{}", incident.id, incident.fault.signature);
  for (const OpenFault& fault : node.faults) text += "+" + fault.diagnosis.signature;
  if (const auto& repair = incident.repair)
    text += fmt::format("-{}{}{}", repair->action, repair->id, repair->approved_by.empty() ? "" : "-approved");
  if (const auto& ticket = incident.ticket) text += fmt::format("-{}{}", ticket->state, ticket->id);
  if (incident.stage == Stage::parked) text += "-rejected";
  if (incident.validation.requested) text += "-released";
  return text;
}

std::string describe(const Blocker& blocker) {
  return blocker.until ? blocker.what + ", until " + format_time(*blocker.until) : blocker.what;
}

std::string describe(std::span<const Job> jobs) {
  std::vector<std::string> names;
  for (const Job& job : jobs) {
    const bool plain = job.owner.empty() || job.id.starts_with(job.owner + "/");
    names.push_back(plain ? job.id : fmt::format("{} ({})", job.id, job.owner));
  }
  return fmt::format("{} {}", jobs.size() == 1 ? "job" : "jobs", some_of(names, jobs_named));
}

std::string describe_work(const NodeStatus& status) {
  if (!status.jobs.empty() || status.bystanders.empty()) return describe(status.jobs);
  return some_of(status.bystanders, 1);
}

NodeState state_of(const Incident& incident) {
  const bool starting = incident.stage == Stage::planning && incident.fault.signature == burn_in_signature;
  if (incident.burn_in && (starting || incident.stage == Stage::validating || incident.stage == Stage::releasing))
    return NodeState::burn_in;
  switch (incident.stage) {
    case Stage::inquiry:
    case Stage::queued: return NodeState::in_service;
    case Stage::planning:
      return incident.cordon.hold == CordonOwner::none && !incident.acted ? NodeState::in_service : NodeState::cordoned;
    case Stage::held:
    case Stage::awaiting_approval:
    case Stage::parked: return NodeState::cordoned;
    case Stage::draining: return NodeState::draining;
    case Stage::repairing: return NodeState::repairing;
    case Stage::validating:
    case Stage::releasing: return NodeState::validating;
    case Stage::retired: return NodeState::retired;
    case Stage::ticketed: break;
  }
  return NodeState::awaiting_technician;
}

Choice choice_of(const Fleet& fleet, const std::string& signature, Action action) {
  const Trust trust = fleet.track_record.trust(signature, action, fleet.settings.policy.earned);
  return {action, loses_data(action), trust.successes, trust.failures};
}

NodeSummary summarize(const Fleet& fleet, const Node& node, Time now) {
  NodeSummary summary{.name = node.record.name,
                      .boot = node.record.log.boot,
                      .heard = node.live.heard,
                      .agent = presence(fleet, node, now)};
  if (const auto& incident = node.record.incident) {
    summary.state = state_of(*incident);
    summary.signature = incident->fault.signature;
    summary.fault = incident->fault.summary;
    summary.waiting_for = describe(waiting_for(fleet, node, now));
  }
  return summary;
}

std::vector<Action> ladder_for(const Fleet& fleet, const Node& node, const Incident& incident, Time now) {
  return best_ladder({incident.fault.signature, node.place.model}, incident.fault.ladder, incident.explores,
                     fleet.track_record, fleet.executors_for(node, now), *node.policy);
}

Explanation explain(const Fleet& fleet, const Node& node, Time now) {
  Explanation why{
      .node = node.record.name,
      .policy = fmt::format("mode {}{}", node.policy->mode, node.group != nullptr ? ", for " + node.group->name : ""),
      .place = node.place,
      .choices = choices_for(fleet, node, now),
      .revision = revision_of(node.record)};
  if (!node.record.incident) {
    why.because = "It has no fault that gpumend acts on.";
    if (node.policy->mode == Mode::observe)
      why.because = "gpumend only observes it; 'gpumend history' shows what it would do.";
    if (node.live.idle_test.task) why.because += " It is idle, and being tested until a job arrives.";
    if (presence(fleet, node, now) != Presence::reporting)
      why.because += " Its agent is silent, so new faults go unseen.";
    if (!node.live.log_problem.empty())
      why.because += " Its agent cannot read the kernel log: " + node.live.log_problem;
    const auto held = blocker_to_planning(fleet, node, now);
    why.next = held ? fmt::format("A repair would wait for {}.", describe(*held)) : "Nothing, unless a fault appears.";
    return why;
  }
  const Incident& incident = *node.record.incident;
  const Blocker wait = waiting_for(fleet, node, now);
  why.state = state_of(incident);
  why.since = incident.opened;
  why.signature = incident.fault.signature;
  why.summary = incident.fault.summary;
  why.because = fmt::format("{} [{}].", incident.fault.summary, incident.fault.signature);
  if (incident.cordon.hold == CordonOwner::foreign)
    why.because += fmt::format(" Someone else cordoned it ('{}').", incident.cordon.foreign_reason);
  for (const OpenFault& each : node.record.faults) {
    if (!each.adds_to(incident.fault)) continue;
    why.other_faults.push_back(each.diagnosis);
    why.because += fmt::format(" Also open: {} [{}].", each.diagnosis.summary, each.diagnosis.signature);
  }
  why.waiting_for = wait.what;
  why.until = wait.until;
  if (incident.stage == Stage::retired) {
    why.next = what_follows(node, incident, Action::none);
    return why;
  }
  why.tried = tried_against(incident.fault, node.record.attempts);
  why.ladder = ladder_for(fleet, node, incident, now);
  why.next = what_follows(node, incident, next_rung(why.ladder, why.tried));
  why.repair = incident.repair;
  if (incident.ticket) why.ticket = incident.ticket->id;
  if (incident.ticket && incident.stage == Stage::ticketed) why.ticket_notice = incident.ticket->notice;
  if (const Signature* known = fleet.catalog->find(why.signature)) why.meaning = known->explanation;
  why.component = incident.fault.component;
  why.evidence = incident.fault.evidence;
  why.jobs = node.live.status.jobs;
  return why;
}

}  // namespace gpumend
