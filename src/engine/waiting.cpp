#include "engine/waiting.h"

namespace gpumend {
namespace {

constexpr std::size_t jobs_named = 5;

std::string waiting_to_drain(const Fleet& fleet, const Node& node, const Incident& incident, Time now) {
  const std::vector<Job>& jobs = node.live.status.jobs;
  const std::optional<Time> wait_ends = eviction_time(fleet, node.record);
  if (!jobs.empty() && !wait_ends) return describe(jobs) + " to end";
  if (!jobs.empty() && wait_ends && now < *wait_ends) {
    return fmt::format("{} to end, until {}", describe(jobs), format_time(*wait_ends));
  }
  if (const auto hindrance = hindrance_to_acting(fleet, node, now)) {
    return hindrance->what + (hindrance->until ? ", until " + format_time(*hindrance->until) : "");
  }
  if (!jobs.empty() && incident.drain.first_eviction) return describe(jobs) + " to leave after eviction";
  return "the scheduler to show it idle";
}

std::string waiting_to_validate(const Node& node, const Validation& validation, Time now) {
  if (!validation.obstacle.empty()) return "a person, because " + validation.obstacle;
  if (!validation.soak_until) return "the agent to run its checks";
  if (!node.live.log_problem.empty())
    return "a person, because the agent cannot read its log: " + node.live.log_problem;
  if (now < *validation.soak_until) return "the soak to end, at " + format_time(*validation.soak_until);
  return "the agent to confirm a quiet log";
}

NodeState state_of(const Incident& incident) {
  switch (incident.stage) {
    case Stage::inquiry:
    case Stage::queued: return NodeState::in_service;
    case Stage::planning:
      return incident.cordon.hold == Hold::none && !incident.acted ? NodeState::in_service : NodeState::cordoned;
    case Stage::awaiting_approval:
    case Stage::parked: return NodeState::cordoned;
    case Stage::draining: return NodeState::draining;
    case Stage::repairing: return NodeState::repairing;
    case Stage::validating:
    case Stage::releasing: return NodeState::validating;
    case Stage::ticketed: break;
  }
  return NodeState::awaiting_technician;
}

}  // namespace

Duration start_grace(const Fleet& fleet) { return 2 * fleet.settings.heartbeat; }

std::optional<Time> eviction_time(const Fleet& fleet, const NodeRecord& node) {
  if (!node.incident) return std::nullopt;
  const auto wait = patience(node.incident->fault, fleet.settings.policy.wait_for_idle);
  if (!wait) return std::nullopt;
  return node.incident->drain.since + *wait;
}

std::optional<Hindrance> hindrance_to_acting(const Fleet& fleet, const Node& node, Time now) {
  if (!node.record.incident) return std::nullopt;
  const Incident& incident = *node.record.incident;
  const Policy& policy = fleet.settings.policy;
  if (const Mute* mute = fleet.mute(incident.fault.signature, now)) {
    return Hindrance{fmt::format("a release, or the end of {}'s mute of {}", mute->actor, mute->signature),
                     mute->until};
  }
  if (now < incident.opened + policy.settle) return Hindrance{"the fault to settle", incident.opened + policy.settle};
  if (const auto returned = node.record.returned; returned && !incident.acted && now < *returned + policy.cooldown) {
    return Hindrance{"the cooldown after its last repair", *returned + policy.cooldown};
  }
  // The node may have been restarted, and cured, while the controller was away.
  if (!node.live.heard && now < fleet.started + start_grace(fleet)) {
    return Hindrance{"its agent to report after the controller's start", fleet.started + start_grace(fleet)};
  }
  if (const auto limit = fleet.repair_limit(); limit && !node.live.in_slot) return Hindrance{*limit, std::nullopt};
  return std::nullopt;
}

std::string waiting_for(const Fleet& fleet, const Node& node, Time now) {
  if (!node.record.incident) return "";
  const Incident& incident = *node.record.incident;
  const std::uint64_t repair = incident.repair ? incident.repair->id : 0;
  if (fleet.settings.policy.mode == Mode::observe) return "a person, because the mode is now observe";
  if (!node.live.scheduler_error.empty()) return "the scheduler, which failed: " + node.live.scheduler_error;
  switch (incident.stage) {
    case Stage::inquiry:
      return incident.repair ? fmt::format("a person to approve or reject repair {}", repair)
                             : "the agent to run its checks";
    case Stage::queued: return "room to take it out: " + fleet.out_of_service_limit().value_or("there is now");
    case Stage::planning: return "the scheduler to confirm its cordon";
    case Stage::awaiting_approval: return fmt::format("a person to approve or reject repair {}", repair);
    case Stage::draining: return waiting_to_drain(fleet, node, incident, now);
    case Stage::repairing:
      return fmt::format("{}, until {}",
                         incident.repair && restarts_node(incident.repair->action) ? "a new boot" : "its repair to end",
                         format_time(incident.issued.deadline));
    case Stage::validating: return waiting_to_validate(node, incident.validation, now);
    case Stage::releasing:
      return node.live.status.reachable ? "the scheduler to lift its cordon" : "the scheduler to reach it again";
    case Stage::parked: return "a person to run 'gpumend repair' or 'gpumend release'";
    case Stage::ticketed: break;
  }
  return fmt::format("a technician to finish ticket {}", incident.ticket ? incident.ticket->id : 0);
}

NodeSummary summarize(const Fleet& fleet, const Node& node, Time now) {
  NodeSummary summary{.name = node.record.name, .boot = node.record.log.boot, .heard = node.live.heard};
  if (const auto& incident = node.record.incident) {
    summary.state = state_of(*incident);
    summary.signature = incident->fault.signature;
    summary.fault = incident->fault.summary;
    summary.waiting_for = waiting_for(fleet, node, now);
  }
  return summary;
}

std::string describe(std::span<const Job> jobs) {
  std::vector<std::string> names;
  for (const Job& job : jobs.first(std::min(jobs.size(), jobs_named))) {
    names.push_back(job.owner.empty() ? job.id : fmt::format("{} ({})", job.id, job.owner));
  }
  return fmt::format("{} {}{}", jobs.size() == 1 ? "job" : "jobs", join(names, ", "),
                     jobs.size() > jobs_named ? fmt::format(" and {} more", jobs.size() - jobs_named) : "");
}

}  // namespace gpumend
