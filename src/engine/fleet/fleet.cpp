#include "engine/fleet/fleet.h"

#include "base/text.h"

namespace gpumend {
namespace {

constexpr std::size_t peers_sampled = 1024;

// An eviction that is stuck gives its place up, so that a few unkillable jobs cannot stop every repair.
bool needs_slot(const NodeRecord& node, Time now) {
  if (!node.incident) return false;
  const Incident& incident = *node.incident;
  const auto& evicted = incident.drain.first_eviction;
  return incident.in<phase::Repairing>() || (incident.is_draining() && evicted && now < *evicted + stall_limit);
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

std::string scheduler_partitions(const Fleet& fleet, const NodeName& name) {
  if (const auto enrolled = fleet.nodes.find(name); enrolled != fleet.nodes.end())
    return enrolled->second.record.membership.partitions;
  const auto listed = fleet.expected_nodes.listed.find(name);
  return listed == fleet.expected_nodes.listed.end() ? "" : join(listed->second.partitions, ",");
}

}  // namespace

Fleet::Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot)
    : catalog(&known_faults),
      record(std::move(snapshot.fleet)),
      holds(snapshot.suspensions, std::exchange(record.mutes, {})),
      breakers(std::move(snapshot.breakers), record.breakers),
      track_record(std::move(snapshot.tracks)),
      fabric{.map = FabricMap(snapshot.fabric.links),
             .incidents = LinkIncidents(snapshot.fabric.faults),
             .coverage = SweepCoverage(snapshot.fabric.coverage),
             .tests = {.queue = {snapshot.fabric.tests.begin(), snapshot.fabric.tests.end()}}} {
  for (const auto& [id, fault] : fabric.incidents.open()) index_.add(fault);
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

// Speeds are compared with recent results only. So for each model, only the nodes that were tested last are unpacked.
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
  index_.add(node);
  list_as_migrated_guest(node);
  const NodeName name = node.name;
  Node& added = nodes.emplace(name, Node{.record = std::move(node), .health = {name}}).first->second;
  place(added);
  count(added, Time::min());
  follow_ups.room_appeared = true;
  return added;
}

void Fleet::configure(Settings given) {
  settings = std::move(given);
  ++placings;
  place_all();
  spares_.clear();
  guests_.clear();
  for (const auto& [name, each] : *settings.inventory) {
    if (each.spare) spares_.push_back(name);
    if (each.hypervisor && *each.hypervisor != name) guests_[*each.hypervisor].push_back(name);
  }
  for (const auto& [name, node] : nodes) list_as_migrated_guest(node.record);
  follow_ups.room_appeared = true;
}

void Fleet::list_as_migrated_guest(const NodeRecord& node) {
  if (!node.host || *node.host == node.name) return;
  std::vector<NodeName>& there = guests_[*node.host];
  if (std::ranges::count(there, node.name) == 0) there.push_back(node.name);
}

void Fleet::place_all() {
  for (auto& [name, node] : nodes) budgets.leave(node.budget);
  budgets.drop_empty_domains();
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
  if (place.partition.empty()) place.partition = scheduler_partitions(*this, host);
  if (!labelled || !labelled->contains(host)) return place;
  const Placement& said = labelled->at(host);
  for (const auto member : {&Placement::network_switch, &Placement::power_feed, &Placement::driver, &Placement::model,
                            &Placement::provider, &Placement::instance_id}) {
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
  if (node.record.host) {  // a migrated node keeps its partition and labels, and takes its new host's place
    const Placement host = placement_of(*node.record.host);
    node.place.location = host.location;
    node.place.network_switch = host.network_switch;
    node.place.power_feed = host.power_feed;
  }
  if (node.place != before) ++placings;
  node.group = group_of(node.place);
  node.policy = node.group != nullptr ? &node.group->policy : &settings.policy;

  if (!counts_in_fleet(node.record)) return;
  std::vector<FailureDomain> scopes = scopes_of(node.place);
  for (const Graph::Index index : fabric.graph().links_of(node.record.name)) {
    const Link& link = fabric.graph().links()[index];
    const std::string scope = scope_name(ScopeKind::network_switch, link.near.device);
    if (link.source != LinkSource::inventory && std::ranges::count(scopes, scope, &FailureDomain::scope) == 0)
      scopes.push_back({ScopeKind::network_switch, scope});
  }
  if (node.group != nullptr) scopes.push_back({ScopeKind::group, scope_name(ScopeKind::group, node.group->name)});
  budgets.join(node.budget, scopes);
}

void Fleet::count(Node& node, Time now) {
  const bool out = uses_budget(node.record);
  if (node.budget.out() && !out) follow_ups.room_appeared = true;
  const bool repairing = needs_slot(node.record, now);
  if (node.budget.repairing() && !repairing) fabric.wake_waiting_links();
  budgets.count(node.budget, out, repairing);
}

void Fleet::reindex(const NodeRecord& before, Node& node, Time now) {
  index_.remove(before);
  index_.add(node.record);
  list_as_migrated_guest(node.record);
  if (can_make_room(node.record) != can_make_room(before)) follow_ups.room_appeared = true;
  count(node, now);
  const auto placed_by = [](const NodeRecord& each) {
    return std::tuple<const std::optional<NodeName>&, const std::string&, bool>(each.host, each.membership.partitions,
                                                                                counts_in_fleet(each));
  };
  if (before.membership.absence != node.record.membership.absence) {
    ++placings;
    follow_ups.room_appeared = true;  // it may have been waiting to be back
  }
  if (placed_by(before) == placed_by(node.record)) return;
  budgets.leave(node.budget);
  place(node);
}

void Fleet::reindex(const LinkIncident& before, const LinkIncident& fault) {
  index_.remove(before);
  index_.add(fault);
}

void Fleet::set_wake(Node& node, std::optional<Time> wake) {
  if (node.wake == wake) return;
  if (node.wake) wakes_.erase({*node.wake, node.record.name});
  node.wake = wake;
  if (wake) wakes_.emplace(*wake, node.record.name);
}

std::vector<std::string> Fleet::scopes_around(const NodeName& machine) const {
  std::vector<std::string> names;
  for (FailureDomain& domain : scopes_of(placement_of(machine))) names.push_back(std::move(domain.scope));
  return names;
}

std::vector<FailureDomain> Fleet::failure_domains(const Node& node, std::string_view signature) const {
  // A signature can strike the whole fleet, so its domain has the size of the fleet. If it were counted as any wider,
  // the breaker of a hall would open in its place.
  const Domain* whole = budgets.find(scope_name(ScopeKind::fleet));
  std::vector<FailureDomain> all{
      {ScopeKind::signature, scope_name(ScopeKind::signature, signature), whole == nullptr ? 0 : whole->size}};
  for (const Domain* domain : node.budget.domains()) {
    if (domain->kind != ScopeKind::group) all.push_back({domain->kind, domain->scope, domain->size});
  }
  return all;
}

std::optional<NodeName> Fleet::free_spare(const Node& node, Time now) const {
  for (const NodeName& spare : spares_) {
    const Placement& place = settings.inventory->at(spare);
    const auto enrolled = nodes.find(spare);
    if (index_.is_taken(spare) || (enrolled != nodes.end() && enrolled->second.record.incident)) continue;
    if (!place.model.empty() && !node.place.model.empty() && place.model != node.place.model) continue;
    std::vector<std::string> scopes = scopes_around(spare);
    scopes.push_back(scope_name(ScopeKind::node, spare.str()));
    // What holds the node back too holds its migration, and is no reason to pass over the rung.
    std::erase_if(scopes, [&](const std::string& scope) { return node.budget.is_in(scope); });
    if (!blocker(Intent::take_guest, {.devices = scopes}, safeguards(now))) return spare;
  }
  return std::nullopt;
}

PolicyInForce Fleet::policy_of(const NodeName& node) const {
  const auto enrolled = nodes.find(node);
  const PolicyOverride* group = enrolled != nodes.end() ? enrolled->second.group : group_of(placement_of(node));
  return {group != nullptr ? &group->policy : &settings.policy, group};
}

std::vector<PolicyInForce> Fleet::policies_of(std::span<const NodeName> names) const {
  std::vector<PolicyInForce> all;
  for (const NodeName& name : names) {
    const PolicyInForce own = policy_of(name);
    if (std::ranges::count(all, own.policy, &PolicyInForce::policy) == 0) all.push_back(own);
  }
  if (all.empty()) all.push_back({&settings.policy});
  return all;
}

Safeguards Fleet::safeguards(Time now) const {
  return {holds, budgets, breakers, settings.policy, !settings.reads_labels || labelled.has_value(), now};
}

std::optional<Blocker> Fleet::blocker_of_bystander(Intent intent, const NodeName& name, Time now) const {
  const PolicyInForce policy = policy_of(name);
  Footprint footprint{.node = &name, .policies = {&policy, 1}};
  std::vector<std::string> scopes;
  if (const auto enrolled = nodes.find(name); enrolled != nodes.end()) {
    footprint.domains = enrolled->second.budget.domains();
  } else {
    scopes = scopes_around(name);
    footprint.devices = scopes;
  }
  return blocker(intent, footprint, safeguards(now));
}

bool Fleet::is_under(SuspensionKind kind, const Node& node, Time time) const {
  return suspension_over({node.budget.domains(), &node.record.name}, kind, holds, time) != nullptr;
}

}  // namespace gpumend
