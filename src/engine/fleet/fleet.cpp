#include "engine/fleet/fleet.h"

#include "engine/fleet/hosts.h"
#include "engine/node/making_room.h"

namespace gpumend {
namespace {

constexpr std::size_t peers_sampled = 1024;

// An eviction that is stuck gives its place up, so that a few unkillable jobs cannot stop every repair.
bool needs_slot(const NodeRecord& node, Time now) {
  if (!node.incident) return false;
  const Incident& incident = *node.incident;
  const auto& evicted = incident.drain.first_eviction;
  return incident.stage == Stage::repairing || (is_draining(incident) && evicted && now < *evicted + stall_limit);
}

std::vector<FailureDomain> scopes_of(const Placement& place) {
  std::vector<FailureDomain> scopes;
  const auto add = [&](ScopeKind kind, const std::string& name) {
    if (!name.empty()) scopes.push_back({kind, scope_name(kind, name)});
  };
  const Location& where = place.location;
  add(ScopeKind::fleet, "fleet");
  add(ScopeKind::rack, where.rack.empty() || where.hall.empty() ? where.rack : where.hall + "/" + where.rack);
  add(ScopeKind::network_switch, place.network_switch);
  add(ScopeKind::power_feed, place.power_feed);
  add(ScopeKind::driver, place.driver);
  add(ScopeKind::hall, where.hall);
  return scopes;
}

}  // namespace

bool out_of_service(const NodeRecord& node) { return node.incident && node.incident->stage > Stage::queued; }

bool retired(const NodeRecord& node) { return node.incident && node.incident->stage == Stage::retired; }

bool is_draining(const Incident& incident) {
  return incident.stage == Stage::draining ||
         (incident.stage == Stage::ticketed && incident.repair && incident.repair->state == RepairState::waiting);
}

bool awaits_answer(const Incident& incident) {
  return incident.stage == Stage::awaiting_approval ||
         (incident.stage == Stage::ticketed && incident.repair && incident.repair->deadline);
}

bool waits_for_administrator(const Incident& incident) {
  return incident.stage == Stage::ticketed && incident.ticket && incident.ticket->remote;
}

bool waits_for_technician(const Incident& incident) {
  return incident.stage == Stage::ticketed && !waits_for_administrator(incident);
}

bool uses_budget(const NodeRecord& node) {
  return node.incident && out_of_service(node) && !retired(node) && !node.incident->burn_in;
}

bool only_observes(const Node& node) {
  const auto& incident = node.record.incident;
  const bool released = incident && incident->validation.requested &&
                        (incident->stage == Stage::validating || incident->stage == Stage::releasing);
  return node.policy->mode == Mode::observe && !released;
}

Fleet::Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot)
    : catalog(&known_faults),
      record(std::move(snapshot.fleet)),
      breakers(std::move(snapshot.breakers), record.breakers),
      track_record(std::move(snapshot.tracks)) {
  for (Link& link : snapshot.fabric.links) fabric.links.emplace(link.id(), link);
  fabric.graph = Graph(fabric.links);
  for (const FabricFault& fault : snapshot.fabric.faults) {
    (fault.closed ? fabric.lately[subject_of(fault)] : fabric.faults[fault.id]) = fault;
    for (const std::string& name : fault.closed ? std::span<const std::string>() : fault.switches)
      fabric.suspects.emplace(name, fault.signature);
  }
  fabric.queue.assign(snapshot.fabric.tests.begin(), snapshot.fabric.tests.end());
  for (const Coverage& each : snapshot.fabric.coverage) fabric.coverage.emplace(each.name, each);
  configure(std::move(given));
  for (const Checkpoint& checkpoint : snapshot.checkpoints) checkpoints.remember(checkpoint);
  for (NodeRecord& saved : snapshot.nodes) {
    const Node& node = add(std::move(saved));
    if (const auto& onset = node.record.onset; onset && onset->time > record.breaker_closed) {
      breakers.remember(node.record.name, failure_domains(node, onset->key), onset->time);
    }
  }
  for (PackedHealth& saved : snapshot.health) {
    if (const auto node = nodes.find(saved.node); node != nodes.end()) node->second.health = std::move(saved);
  }
  sample_peers();
}

// Only the latest results are compared with, so of each model only the nodes that were tested last are unpacked.
void Fleet::sample_peers() {
  std::map<std::string_view, std::vector<const PackedHealth*>> by_model;
  for (const auto& [name, node] : nodes) {
    if (!node.health.bytes.empty()) by_model[node.place.model].push_back(&node.health);
  }
  for (auto& [model, all] : by_model) {
    std::ranges::stable_sort(all, {}, &PackedHealth::tested);
    for (const PackedHealth* packed : std::span(all).last(std::min(all.size(), peers_sampled))) {
      for (const KnownPart& known : packed->unpack().parts) {
        for (const SpeedRecord& each : known.speeds)
          peers.record(packed->node, each.suite, {known.part.component, known.part.model, each.name, each.latest});
      }
    }
  }
}

Node& Fleet::add(NodeRecord node) {
  index(node, true);
  const NodeName name = node.name;
  Node& added = nodes.emplace(name, Node{.record = std::move(node), .health = {name}}).first->second;
  place(added);
  count(added, uses_budget(added.record), needs_slot(added.record, Time::min()));
  room_appeared = true;
  return added;
}

void Fleet::configure(Settings given) {
  settings = std::move(given);
  ++placings;
  place_all();
  spares_.clear();
  guests.clear();
  for (const auto& [name, each] : *settings.inventory) {
    if (each.spare) spares_.push_back(name);
    if (each.hypervisor && *each.hypervisor != name) guests[*each.hypervisor].push_back(name);
  }
  for (const auto& [name, node] : nodes) list_as_migrated_guest(node.record);
  room_appeared = true;
}

void Fleet::list_as_migrated_guest(const NodeRecord& node) {
  if (!node.host || *node.host == node.name) return;
  std::vector<NodeName>& there = guests[*node.host];
  if (std::ranges::count(there, node.name) == 0) there.push_back(node.name);
}

void Fleet::place_all() {
  for (auto& [name, node] : nodes) displace(node);
  domains.clear();
  for (auto& [name, node] : nodes) place(node);
}

bool Fleet::knows(const NodeName& node) const {
  return nodes.contains(node) || settings.inventory->contains(node) || expected_nodes.absent.contains(node) ||
         expected_nodes.exempt.contains(node);
}

std::string Fleet::runbook_for(const std::string& signature) const {
  auto found = settings.runbooks.find(signature);
  if (found == settings.runbooks.end()) found = settings.runbooks.find("default");
  return found == settings.runbooks.end() ? "" : found->second;
}

const PolicyOverride* Fleet::group_of(const Placement& place) const {
  const auto group = std::ranges::find_if(settings.overrides, [&](const auto& each) { return each.fits(place); });
  return group == settings.overrides.end() ? nullptr : &*group;
}

Placement Fleet::placement_of(const NodeName& host) const {
  const auto found = settings.inventory->find(host);
  const bool listed = found != settings.inventory->end();
  Placement place = listed ? found->second : Placement{.node = host};
  if (!labelled || !labelled->contains(host)) return place;
  const Placement& said = labelled->at(host);
  for (const auto member :
       {&Placement::network_switch, &Placement::power_feed, &Placement::driver, &Placement::model}) {
    if ((place.*member).empty()) place.*member = said.*member;
  }
  for (const auto member : {&Location::hall, &Location::rack, &Location::slot}) {
    if ((place.location.*member).empty()) place.location.*member = said.location.*member;
  }
  if (!listed && said.gpus > 0) place.gpus = said.gpus;
  return place;
}

void Fleet::place(Node& node) {
  const Placement before = std::exchange(node.place, placement_of(node.record.name));
  if (node.record.host) {  // it keeps its purpose, and takes its new host's surroundings
    const Placement host = placement_of(*node.record.host);
    node.place.location = host.location;
    node.place.network_switch = host.network_switch;
    node.place.power_feed = host.power_feed;
  }
  if (node.place != before) ++placings;
  node.group = group_of(node.place);
  node.policy = node.group != nullptr ? &node.group->policy : &settings.policy;

  if (retired(node.record)) return;
  std::vector<FailureDomain> scopes = scopes_of(node.place);
  for (const Graph::Index index : fabric.graph.links_of(node.record.name)) {
    const Link& link = fabric.graph.links()[index];
    const std::string scope = scope_name(ScopeKind::network_switch, link.near.device);
    if (link.source != LinkSource::inventory && std::ranges::count(scopes, scope, &FailureDomain::scope) == 0)
      scopes.push_back({ScopeKind::network_switch, scope});
  }
  if (node.group != nullptr) scopes.push_back({ScopeKind::group, scope_name(ScopeKind::group, node.group->name)});
  for (const FailureDomain& each : scopes) {
    Domain& domain = domains.try_emplace(each.scope, Domain{each}).first->second;
    ++domain.size;
    domain.out += node.counts_as_out ? 1 : 0;
    domain.repairing += node.counts_as_repairing ? 1 : 0;
    node.domains.push_back(&domain);
  }
}

void Fleet::displace(Node& node) {
  for (Domain* domain : std::exchange(node.domains, {})) {
    --domain->size;
    domain->out -= node.counts_as_out ? 1 : 0;
    domain->repairing -= node.counts_as_repairing ? 1 : 0;
  }
}

void Fleet::count(Node& node, bool out, bool repairing) {
  if (node.counts_as_out && !out) room_appeared = true;
  for (Domain* domain : node.domains) {
    domain->out = domain->out + (out ? 1 : 0) - (node.counts_as_out ? 1 : 0);
    domain->repairing = domain->repairing + (repairing ? 1 : 0) - (node.counts_as_repairing ? 1 : 0);
  }
  node.counts_as_out = out;
  node.counts_as_repairing = repairing;
}

void Fleet::index(const NodeRecord& node, bool present) {
  const auto file = [&](std::map<std::uint64_t, NodeName>& by_id, std::uint64_t id) {
    if (present) {
      by_id.emplace(id, node.name);
    } else {
      by_id.erase(id);
    }
  };
  const auto take = [&](const std::optional<NodeName>& host) {
    if (host) hosts_taken_[*host] += present ? 1 : -1;
  };
  take(node.host);
  if (present) list_as_migrated_guest(node);
  for (const Attempt& attempt : node.attempts) {
    if (present && attempt.part_only) parts_left_on[attempt.component.serial].insert(node.name);
  }
  for (const Ticket& ticket : node.quarantines) {
    file(open_tickets, ticket.id);
    take(ticket.host);
  }
  if (!node.incident) return;
  const Incident& incident = *node.incident;
  take(incident.issued.spare);
  if (incident.stage == Stage::queued) file(queued, incident.id);
  if (present && can_make_room(node)) degraded_out.insert(node.name);
  if (!present) degraded_out.erase(node.name);
  if (incident.repair) file(open_repairs, incident.repair->id);
  if (incident.ticket) file(open_tickets, incident.ticket->id);
}

void Fleet::reindex(const NodeRecord& before, Node& node, Time now) {
  index(before, false);
  index(node.record, true);
  if (can_make_room(node.record) != can_make_room(before)) room_appeared = true;
  count(node, uses_budget(node.record), needs_slot(node.record, now));
  if (before.host == node.record.host && retired(before) == retired(node.record)) return;
  displace(node);
  place(node);
}

void Fleet::set_wake(Node& node, std::optional<Time> wake) {
  if (node.live.wake == wake) return;
  if (node.live.wake) wakes.erase({*node.live.wake, node.record.name});
  node.live.wake = wake;
  if (wake) wakes.emplace(*wake, node.record.name);
}

std::vector<FailureDomain> Fleet::failure_domains(const Node& node, std::string_view signature) const {
  // A signature can strike the whole fleet. Were it counted as wider, the breaker of a hall would open in its place.
  const auto whole = domains.find(scope_name(ScopeKind::fleet));
  std::vector<FailureDomain> all{{ScopeKind::signature, scope_name(ScopeKind::signature, signature),
                                  whole == domains.end() ? 0 : whole->second.size}};
  for (const Domain* domain : node.domains) {
    if (domain->kind != ScopeKind::group) all.push_back({domain->kind, domain->scope, domain->size});
  }
  return all;
}

std::optional<NodeName> Fleet::free_spare(const Node& node, Time now) const {
  // What holds the whole fleet back holds the migration too, and is no reason to pass over the rung.
  const auto off_limits = [&](const FailureDomain& domain) {
    const auto covers = [&](const Suspension& each) { return each.scope == domain.scope && each.active(now); };
    return std::ranges::count(node.domains, domain.scope, &Domain::scope) == 0 &&
           (breakers.find(domain.scope) != nullptr || std::ranges::any_of(record.suspensions, covers));
  };
  for (const NodeName& spare : spares_) {
    const Placement& place = settings.inventory->at(spare);
    const auto taken = hosts_taken_.find(spare);
    const auto enrolled = nodes.find(spare);
    if ((taken != hosts_taken_.end() && taken->second > 0) ||
        (enrolled != nodes.end() && enrolled->second.record.incident))
      continue;
    if (!place.model.empty() && !node.place.model.empty() && place.model != node.place.model) continue;
    std::vector<FailureDomain> scopes = scopes_of(place);
    scopes.push_back({ScopeKind::node, scope_name(ScopeKind::node, spare.str())});
    if (std::ranges::none_of(scopes, off_limits)) return spare;
  }
  return std::nullopt;
}

Executors Fleet::executors_for(const Node& node, Time now) const {
  Executors executors = settings.executors;
  if (executors.contains(Action::migrate) && !free_spare(node, now)) executors.erase(Action::migrate);
  for (const auto& [action, means] : settings.means) {
    if (!lack_of(*this, node, action, now).empty()) executors.erase(action);
  }
  return executors;
}

const Mute* Fleet::mute(std::string_view signature, Time now) const {
  const auto found = std::ranges::find(record.mutes, signature, &Mute::signature);
  return found != record.mutes.end() && now < found->until ? &*found : nullptr;
}

}  // namespace gpumend
