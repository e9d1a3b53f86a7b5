#include "engine/node/jobs_at_stake.h"

#include "base/text.h"
#include "engine/fleet/hosts.h"
#include "engine/fleet/ladders.h"

namespace gpumend {

std::vector<NodeName> neighbours_at_stake(const Fleet& fleet, const Node& node, Time now) {
  const Boxed<NodeIncident>& incident = node.record.incident;
  if (fleet.guests().empty() || !incident) return {};
  if (incident->waits_for_technician()) return neighbours_hit(fleet, node, Action::ticket);
  if (!incident->before_acting()) return {};
  // A ticket is opened first, whatever can be learnt of the others.
  const std::optional<Repair>& repair = incident->repair;
  const Action action = repair ? repair->action : rung_for(fleet, node, now);
  return action == Action::ticket ? std::vector<NodeName>() : neighbours_hit(fleet, node, action);
}

bool shows_its_neighbours(const NodeStatus& status, const Fleet& fleet, const Node& node, Time now) {
  return std::ranges::equal(neighbours_at_stake(fleet, node, now), status.neighbours, {}, {}, &NeighbourStatus::node);
}

std::optional<Time> eviction_time(const Node& node) {
  if (!node.record.incident) return std::nullopt;
  const auto wait = patience(node.record.incident->fault, node.policy->wait_for_idle);
  if (!wait) return std::nullopt;
  return node.record.incident->drain.since + std::max(*wait, node.live.scheduler.neighbours_wait());
}

bool just_checkpointed(const Node& node, Time now) {
  if (!node.record.incident) return false;
  const NodeIncident& incident = *node.record.incident;
  const auto wait = patience(incident.fault, node.policy->wait_for_idle);
  if (!wait || !incident.repair) return false;
  const Action action = incident.repair->action;
  std::span<const Job> jobs = node.status().jobs;
  // What a job saves after a fault that corrupts it is no reason to do anything. The neighbours' jobs are sound.
  if (incident.fault.job_lost) {
    const std::size_t own_jobs = node.live.scheduler.own_jobs();
    if (own_jobs > 0 && now < incident.drain.since + *wait) return false;
    jobs = jobs.subspan(std::min(own_jobs, jobs.size()));
  }
  const Duration fresh = std::max<Duration>(node.policy->wait_for_idle.grace, 1min);
  return std::ranges::all_of(jobs, [&](const Job& job) {
    const auto saved = usable_checkpoint(job, action);
    return saved && *saved >= incident.opened && *saved >= now - fresh;
  });
}

bool may_evict_for_ticket(const Node& node) {
  if (!node.record.incident || !node.record.incident->waits_for_technician()) return false;
  return node.status().jobs.empty() ? !node.status().bystanders.empty() : eviction_time(node).has_value();
}

std::string describe(std::span<const Job> jobs) {
  constexpr std::size_t jobs_named = 5;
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

std::string describe_evicted(const NodeStatus& status, Action action) {
  const bool only_holders = action == Action::gpu_reset && status.jobs.empty() && !status.gpu_holders.empty();
  return only_holders ? some_of(status.gpu_holders, 1) : describe_work(status);
}

}  // namespace gpumend
