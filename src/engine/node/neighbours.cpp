// A repair that restarts a host restarts every node on it, and so does a technician. So their jobs count as the
// repaired node's own, and each is cordoned before it and validated after it.

#include "engine/fleet/hosts.h"
#include "engine/fleet/strictest.h"
#include "engine/node/node_step.h"

namespace gpumend {

void Lifecycle::make_way_for(const NodeName& neighbour) {
  if (policy_.mode == Mode::observe || (node_.incident && !in(Stage::inquiry))) return;
  close_inquiry_for_now();
  open(fault_named(shared_host_signature,
                   fmt::format("its host {} is to be turned off, for {}", host_of(whole_).str(), neighbour.str())),
       Stage::queued);
  incident().fault_boot.clear();
  log(HistoryKind::diagnosis, "It must leave service, since " + incident().fault.summary);
  take_out();
}

std::vector<NodeName> Lifecycle::neighbours_at_stake() {
  if (fleet_.guests.empty()) return {};
  if (node_.incident && waits_for_technician(incident())) return neighbours_hit(fleet_, whole_, Action::ticket);
  if (!before_acting()) return {};
  // A ticket is opened first, whatever can be learnt of the others.
  const Action action = incident().repair ? repair().action : rung();
  return action == Action::ticket ? std::vector<NodeName>() : neighbours_hit(fleet_, whole_, action);
}

// Whether the last look showed just those that are now at stake.
bool Lifecycle::saw_its_neighbours() {
  return std::ranges::equal(neighbours_at_stake(), live_.status.neighbours, {}, {}, &NeighbourStatus::node);
}

void Lifecycle::count_neighbours() {
  NodeStatus& status = live_.status;
  if (!saw_its_neighbours()) status.neighbours.clear();
  live_.own_jobs = status.jobs.size();
  live_.neighbours_wait = {};
  for (const NeighbourStatus& neighbour : status.neighbours) {
    const auto deadline = policies_of(fleet_, {&neighbour.node, 1}).front().policy->wait_for_idle.deadline;
    for (const Job& job : neighbour.jobs) {
      if (std::ranges::count(status.jobs, job.id, &Job::id) > 0) continue;
      status.jobs.push_back(job);
      live_.neighbours_wait = std::max(live_.neighbours_wait, deadline.value_or(Duration{}));
    }
    status.bystanders.insert(status.bystanders.end(), neighbour.bystanders.begin(), neighbour.bystanders.end());
  }
}

void Lifecycle::cordon_neighbours() {
  const std::optional<Ticket>& ticket = incident().ticket;
  const std::string cause =
      ticket && in(Stage::ticketed) ? fmt::format("ticket {}", ticket->id) : std::to_string(repair().id);
  for (const NeighbourStatus& neighbour : live_.status.neighbours) {
    const auto other = fleet_.nodes.find(neighbour.node);
    if (other == fleet_.nodes.end()) continue;
    const auto& held = other->second.record.incident;
    // Once, so that a person who returns it to service is not overruled.
    if ((!held || held->stage == Stage::inquiry) &&
        should_log(fmt::format("neighbour {} {}", neighbour.node.str(), cause)))
      fleet_.neighbours_to_cordon.emplace(neighbour.node, node_.name);
  }
}

// On a person's order, at the next look.
void Lifecycle::cordon_neighbours_anew() {
  std::erase_if(node_.noted, [](const LogThrottle& each) { return each.key.starts_with("neighbour "); });
  live_.next_look = now_;
}

bool Lifecycle::neighbours_are_out() {
  // The rung may have changed since the look was asked for.
  if (!saw_its_neighbours()) {
    live_.next_look = now_;
    return false;
  }
  cordon_neighbours();
  return !blocker_of_neighbours(fleet_, whole_, now_);
}

}  // namespace gpumend
