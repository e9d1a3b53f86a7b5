#include "engine/views/node_views.h"

#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/ladders.h"
#include "engine/node/absence.h"
#include "engine/node/jobs_at_stake.h"
#include "engine/node/node_view.h"
#include "engine/node/order_checks.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

std::vector<Choice> choices_for(const Fleet& fleet, const Node& node, Time now) {
  const Boxed<NodeIncident>& incident = node.record.incident;
  if (node.policy->observes() || (incident && incident->in<phase::Retired, phase::Repairing>())) return {};
  const std::string signature = incident ? incident->fault.signature : "";
  std::vector<Choice> choices{choice_of(fleet, signature, Action::validate)};
  for (const auto& [action, timeout] : executors_for(fleet, node, now)) {
    if (lacks_service_for(action, fleet, node.record)) continue;
    choices.push_back(choice_of(fleet, signature, action));
  }
  if (!incident || !incident->waits_for_technician() || may_evict_for_ticket(node))
    choices.push_back(choice_of(fleet, signature, Action::ticket));
  return choices;
}

std::string what_follows(const Node& node, const NodeIncident& incident, Action next_rung) {
  const Action action = incident.repair ? incident.repair->action : next_rung;
  if (incident.fault.signature == shared_host_signature && !incident.repair && incident.last_failure.empty() &&
      incident.in<phase::Confirming, phase::Queued, phase::Planning, phase::Held>())
    return "It is cordoned until the work on its host is over, and is then validated.";
  switch (incident.stage()) {
    case Stage::confirming: return "It stays in service unless a check fails or a person approves.";
    case Stage::queued: return fmt::format("It is cordoned, and a {} follows.", action);
    case Stage::planning:
    case Stage::held: return fmt::format("If the fault is still there, a {} follows.", action);
    case Stage::awaiting_approval:
      return fmt::format(
          "Once approved, the node is drained for the {}. With no answer by then, {}.", action,
          incident.repair && incident.repair->proceeds ? "it goes ahead anyway" : "a person is paged again");
    case Stage::draining:
      return node.status().jobs.empty() || !eviction_time(node)
                 ? fmt::format("The {} is issued.", action)
                 : fmt::format("Jobs that are still there are evicted, and the {} is issued.", action);
    case Stage::repairing:
      return fmt::format("It is validated. If the {} has not worked by then, a {} follows.", action, next_rung);
    case Stage::validating: return fmt::format("It returns to service. If validation fails, a {} follows.", next_rung);
    case Stage::releasing:
      return incident.makes_room() ? "It is in service until there is room for it again." : "It returns to service.";
    case Stage::retired: return "Nothing. 'gpumend burn-in' would bring it back as a new node.";
    case Stage::rejected: return "Nothing, until a person decides.";
    case Stage::ticketed: break;
  }
  if (incident.waits_for_administrator()) return "Once the check passes, it is validated and returns to service.";
  if (incident.ticket && !incident.ticket->free_to_touch)
    return "Once the machine is idle, its ticket says that it is free to touch.";
  return "After 'gpumend done' it is validated, and returns to service or has its ticket reopened.";
}

}  // namespace

NodeState state_of(const NodeIncident& incident) {
  const bool starting = incident.in<phase::Planning>() && incident.fault.signature == burn_in_signature;
  if (incident.burn_in && (starting || incident.in<phase::Validating>() || incident.in<phase::Releasing>()))
    return NodeState::burn_in;
  switch (incident.stage()) {
    case Stage::confirming:
    case Stage::queued: return NodeState::in_service;
    case Stage::planning:
      return !incident.cordon.in_place() && !incident.acted ? NodeState::in_service : NodeState::cordoned;
    case Stage::held:
    case Stage::awaiting_approval:
    case Stage::rejected: return NodeState::cordoned;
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
                      .heard = node.live.agent.heard,
                      .agent = presence(fleet, node, now)};
  if (const std::optional<Absence> absence = shown_absence(node.record)) {
    summary.state = state_of(*absence);
  } else if (const auto& incident = node.record.incident) {
    summary.state = state_of(*incident);
    summary.signature = incident->fault.signature;
    summary.fault = incident->fault.summary;
    summary.waiting_for = describe(waiting_for(fleet, node, now));
  }
  return summary;
}

Explanation explain(const Fleet& fleet, const Node& node, Time now) {
  Explanation why{
      .node = node.record.name,
      .policy = fmt::format("mode {}{}", node.policy->mode, node.group != nullptr ? ", for " + node.group->name : ""),
      .place = node.place,
      .choices = choices_for(fleet, node, now),
      .revision = revision_of(node.record)};
  if (const std::optional<Absence> absence = shown_absence(node.record)) {
    why.state = state_of(*absence);
    why.because = describe_absence(node.record);
    why.next =
        *absence == Absence::removed
            ? fmt::format("Nothing. 'gpumend reenrol {}' would let an agent enrol under this name.", why.node.str())
            : "It is watched again when the scheduler brings it back. A new machine enrols by itself.";
    if (node.record.membership.gone()) why.choices.clear();
    return why;
  }
  if (!node.record.incident) {
    why.because = "It has no fault that gpumend acts on.";
    if (!node.record.overridden.empty())
      why.because = fmt::format("A person returned it with this fault unrepaired: {}.", node.record.overridden);
    if (node.policy->observes()) why.because = "gpumend only observes it; 'gpumend history' shows what it would do.";
    if (node.live.idle_test.task) why.because += " It is idle, and being tested until a job arrives.";
    if (presence(fleet, node, now) != Presence::reporting) {
      why.because += " Its agent is silent, so new faults go unseen.";
      if (node.live.membership_check.refused >= node.live.agent.silent_since())
        why.because += fmt::format(" An agent with no credential claims its name; 'gpumend reenrol {}' lets that in.",
                                   why.node.str());
    }
    if (!node.live.agent.log_problem.empty())
      why.because += " Its agent cannot read the kernel log: " + node.live.agent.log_problem;
    const auto held = blocker(Intent::plan, fleet, node, now);
    why.next = held ? fmt::format("A repair would wait for {}.", describe(*held)) : "Nothing, unless a fault appears.";
    return why;
  }
  const NodeIncident& incident = *node.record.incident;
  const Blocker wait = waiting_for(fleet, node, now);
  why.state = state_of(incident);
  why.since = incident.opened;
  why.signature = incident.fault.signature;
  why.summary = incident.fault.summary;
  why.because = fmt::format("{} [{}].", incident.fault.summary, incident.fault.signature);
  if (node.record.membership.powered_down()) why.because += " The scheduler has powered it down.";
  if (incident.cordon.is_schedulers_own()) {
    why.because += fmt::format(" Its cordon is not gpumend's: {}.", incident.cordon.describe_holder());
  } else if (incident.cordon.is_foreign()) {
    why.because += fmt::format(" Someone else cordoned it ('{}').", incident.cordon.foreign_reason());
  }
  if (!incident.last_failure.empty()) why.because += fmt::format(" The last try failed ({}).", incident.last_failure);
  for (const OpenFault& each : node.record.faults) {
    if (!each.adds_to(incident.fault)) continue;
    why.other_faults.push_back(each.diagnosis);
    why.because += fmt::format(" Also open: {} [{}].", each.diagnosis.summary, each.diagnosis.signature);
  }
  why.waiting_for = wait.what;
  why.until = wait.until;
  if (incident.in<phase::Retired>()) {
    why.next = what_follows(node, incident, Action::none);
    return why;
  }
  why.tried = tried_against(incident.fault, node.record.attempts);
  why.ladder = ladder_for(fleet, node, now);
  why.next = what_follows(node, incident, next_rung(why.ladder, why.tried));
  why.repair = incident.repair;
  if (incident.ticket) why.ticket = incident.ticket->id;
  if (incident.ticket && incident.in<phase::Ticketed>()) why.ticket_notice = incident.ticket->notice;
  if (const Signature* known = fleet.catalog->find(why.signature)) why.meaning = known->explanation;
  why.component = incident.fault.component;
  why.evidence = incident.fault.evidence;
  why.jobs = node.status().jobs;
  return why;
}

}  // namespace gpumend
