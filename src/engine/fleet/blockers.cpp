#include "engine/fleet/blockers.h"

#include "engine/fleet/hosts.h"
#include "engine/node/identity.h"
#include "engine/node/node_links.h"
#include "engine/write_holds.h"
#include "policy/authority.h"

namespace gpumend {
namespace {

// Long enough for a scheduler to have noticed that a replica is gone.
constexpr Duration between_replicas = 1min;

// A person's override passes budgets, breakers and delays. It never passes an exclusion or a pause.
bool overridden(const Node& node) {
  const auto& incident = node.record.incident;
  return incident && incident->repair && incident->repair->overrides;
}

std::optional<Blocker> tripped(const Fleet& fleet, const Node& node, const std::string& scope) {
  const Breaker* breaker = fleet.breakers.find(scope);
  if (breaker == nullptr || breaker->canary == node.record.name) return std::nullopt;
  return Blocker{fmt::format("the breaker {} to close ({})", scope, breaker->cause), std::nullopt};
}

const Policy::Budgets* budgets_of(const Fleet& fleet, const Node& node, const Domain& domain) {
  if (domain.kind == ScopeKind::fleet) return &fleet.settings.policy.limits.fleet;
  if (domain.kind == ScopeKind::group) return &node.group->budgets;
  const auto found = node.policy->limits.per.find(domain.kind);
  return found == node.policy->limits.per.end() ? nullptr : &found->second;
}

std::optional<Blocker> over_budget(const Fleet& fleet, const Node& node, std::string_view key,
                                   std::optional<Budget> Policy::Budgets::* which, std::size_t Domain::* used,
                                   std::size_t not_counted = 0) {
  for (const Domain* domain : node.domains) {
    const Policy::Budgets* budgets = budgets_of(fleet, node, *domain);
    const std::optional<Budget> budget = budgets != nullptr ? budgets->*which : std::nullopt;
    if (!budget || domain->*used < budget->of(domain->size) + not_counted) continue;
    return Blocker{fmt::format("room: {} allows {} in {}, which has {}", key, counted(budget->of(domain->size), "node"),
                               domain->kind == ScopeKind::fleet ? "the fleet" : domain->scope, domain->*used),
                   std::nullopt};
  }
  return std::nullopt;
}

}  // namespace

bool needs_no_room(const Node& node) {
  return overridden(node) || (node.record.incident && node.record.incident->burn_in);
}

std::optional<Blocker> suspended(const Fleet& fleet, const Node& node, SuspensionKind kind, Time now) {
  const Suspension* order = suspension(fleet, node, kind, now);
  if (order == nullptr) return std::nullopt;
  return Blocker{fmt::format("the end of {}'s {} of {}{}", order->actor, kind, order->scope,
                             order->reason.empty() ? "" : " (" + order->reason + ")"),
                 order->until};
}

std::optional<Blocker> signature_tripped(const Fleet& fleet, const Node& node) {
  if (fleet.breakers.open().empty() || !node.record.incident) return std::nullopt;
  return tripped(fleet, node, scope_name(ScopeKind::signature, node.record.incident->fault.signature));
}

Duration start_grace(const Fleet& fleet) { return 2 * fleet.settings.heartbeat; }

const Suspension* suspension(const Fleet& fleet, const Node& node, SuspensionKind kind, Time now) {
  for (const Suspension& each : fleet.record.suspensions) {
    if (each.kind != kind || !each.active(now)) continue;
    if (std::ranges::count(node.domains, each.scope, &Domain::scope) > 0 ||
        each.scope == scope_name(ScopeKind::node, node.record.name.str())) {
      return &each;
    }
  }
  return nullptr;
}

std::optional<Blocker> blocker_to_leaving_but_room(const Fleet& fleet, const Node& node, Time now) {
  if (auto paused = suspended(fleet, node, SuspensionKind::pause, now)) return paused;
  if (needs_no_room(node)) return std::nullopt;
  // A window holds repairs back. A node with a fault should still get no new jobs.
  if (auto window = suspended(fleet, node, SuspensionKind::maintenance, now); window && node.record.faults.empty())
    return window;
  // So it is under every breaker but this one, where the rule is the suspect.
  return signature_tripped(fleet, node);
}

std::optional<Blocker> blocker_to_leaving(const Fleet& fleet, const Node& node, Time now) {
  if (auto blocker = blocker_to_leaving_but_room(fleet, node, now); blocker || needs_no_room(node)) return blocker;
  // The limit never blocks the repair of a node that is out already, and that needs its whole host. So the nodes of one
  // host at a time may go over it.
  const auto& incident = node.record.incident;
  const bool makes_way = incident && incident->fault.signature == shared_host_signature;
  return over_budget(fleet, node, "out_of_service", &Policy::Budgets::out_of_service, &Domain::out,
                     makes_way ? others_out_on_host(fleet, node) : 0);
}

std::vector<const Domain*> domains_without_room(const Fleet& fleet, const Node& node) {
  std::vector<const Domain*> full;
  for (const Domain* domain : node.domains) {
    const Policy::Budgets* budgets = budgets_of(fleet, node, *domain);
    if (budgets != nullptr && budgets->out_of_service && domain->out >= budgets->out_of_service->of(domain->size))
      full.push_back(domain);
  }
  return full;
}

bool shares_a_cause(const Fleet& fleet, const Node& node, Time began, Time now) {
  for (const SuspensionKind kind : {SuspensionKind::maintenance, SuspensionKind::exclusion}) {
    if (suspension(fleet, node, kind, began) != nullptr) return true;
  }
  const Ticket* on_host = ticket_in_the_way(fleet, node, Action::power_cycle);
  if (on_host != nullptr && on_host->free_to_touch && on_host->created <= began) return true;
  const Duration window = node.policy->breaker.window;
  const auto counts_it = [&](const auto& each) {
    const Breaker& breaker = each.second;
    const Signature* counted = node.record.onset ? fleet.catalog->find(node.record.onset->key) : nullptr;
    return breaker.nodes.contains(node.record.name) && breaker.opened <= began + window && counted != nullptr &&
           counted->component == ComponentKind::network;
  };
  // A switch's trouble shows only at a survey.
  const bool recent = now <= began + fleet.settings.fabric.every + fleet.settings.fabric.longest_survey;
  const Graph& graph = fleet.fabric.graph;
  const auto leads_to_suspect = [&](Graph::Index link) {
    return fleet.fabric.suspects.contains(graph.links()[link].near.device);
  };
  return std::ranges::any_of(fleet.breakers.open(), counts_it) ||
         (recent && std::ranges::any_of(graph.links_of(node.record.name), leads_to_suspect));
}

std::optional<Blocker> blocker_to_planning(const Fleet& fleet, const Node& node, Time now) {
  for (const SuspensionKind kind : {SuspensionKind::exclusion, SuspensionKind::pause}) {
    if (auto order = suspended(fleet, node, kind, now)) return order;
  }
  if (auto dispute = blocker_of_dispute(node, now)) return dispute;
  if (auto restart = blocker_on_host(fleet, node); restart && !joins_ticket_on_host(fleet, node, now)) return restart;
  if (overridden(node)) return std::nullopt;
  if (auto window = suspended(fleet, node, SuspensionKind::maintenance, now)) return window;
  for (const Domain* domain : node.domains) {
    if (auto breaker = tripped(fleet, node, domain->scope)) return breaker;
  }
  if (auto breaker = signature_tripped(fleet, node)) return breaker;
  return blocker_in_fabric(fleet, node);
}

std::optional<Blocker> blocker_to_acting(const Fleet& fleet, const Node& node, Time now) {
  if (!node.record.incident) return std::nullopt;
  const Incident& incident = *node.record.incident;
  const Policy& policy = *node.policy;
  if (auto held = blocker_to_planning(fleet, node, now)) return held;
  if (auto release = release_in_flight(fleet, node, now)) return release;
  if (const Ticket* ticket = incident.repair ? ticket_in_the_way(fleet, node, incident.repair->action) : nullptr)
    return Blocker{fmt::format("a technician to finish ticket {}, on its host", ticket->id)};
  // The node may have been restarted, and cured, while the controller was away.
  if (!node.live.heard && now < fleet.started + start_grace(fleet)) {
    return Blocker{"its agent to report after the controller's start", fleet.started + start_grace(fleet)};
  }
  if (overridden(node)) return std::nullopt;
  if (fleet.settings.reads_labels && !fleet.labelled) return Blocker{"the scheduler to give the failure domains"};
  if (const Mute* mute = fleet.mute(incident.fault.signature, now)) {
    return Blocker{fmt::format("a release, or the end of {}'s mute of {}", mute->actor, mute->signature), mute->until};
  }
  if (now < incident.fault_since + policy.settle) {
    return Blocker{"the fault to settle", incident.fault_since + policy.settle};
  }
  if (const auto returned = node.record.returned; returned && !incident.acted && now < *returned + policy.cooldown) {
    return Blocker{"the cooldown after its last repair", *returned + policy.cooldown};
  }
  if (node.counts_as_repairing) return std::nullopt;
  for (const Job& job : node.live.status.jobs) {
    const auto last = fleet.service_evictions.find(job.service);
    if (last != fleet.service_evictions.end() && now < last->second + between_replicas) {
      return Blocker{job.service + " to recover from losing another replica", last->second + between_replicas};
    }
  }
  return over_budget(fleet, node, "concurrent_repairs", &Policy::Budgets::concurrent_repairs, &Domain::repairing);
}

std::optional<Time> eviction_time(const Node& node) {
  if (!node.record.incident) return std::nullopt;
  const auto wait = patience(node.record.incident->fault, node.policy->wait_for_idle);
  if (!wait) return std::nullopt;
  return node.record.incident->drain.since + std::max(*wait, node.live.neighbours_wait);
}

bool just_checkpointed(const Node& node, Time now) {
  const auto& incident = node.record.incident;
  if (!incident || !incident->repair) return false;
  const auto wait = patience(incident->fault, node.policy->wait_for_idle);
  if (!wait) return false;
  std::span<const Job> jobs = node.live.status.jobs;
  // What a job saves after a fault that corrupts it is no reason to do anything. Its neighbours' jobs are sound.
  if (incident->fault.job_lost) {
    if (node.live.own_jobs > 0 && now < incident->drain.since + *wait) return false;
    jobs = jobs.subspan(std::min(node.live.own_jobs, jobs.size()));
  }
  const Duration fresh = std::max<Duration>(node.policy->wait_for_idle.grace, 1min);
  return std::ranges::all_of(jobs, [&](const Job& job) {
    const auto saved = usable_checkpoint(job, incident->repair->action);
    return saved && *saved >= incident->opened && *saved >= now - fresh;
  });
}

}  // namespace gpumend
