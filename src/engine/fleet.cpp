#include "engine/fleet.h"

namespace gpumend {
namespace {

// An eviction that is stuck gives its place up, so that a few unkillable jobs cannot stop every repair.
bool needs_slot(const NodeRecord& node, Time now) {
  if (!node.incident) return false;
  const Incident& incident = *node.incident;
  const auto& evicted = incident.drain.first_eviction;
  return incident.stage == Stage::repairing ||
         (incident.stage == Stage::draining && evicted && now < *evicted + stall_limit);
}

}  // namespace

bool out_of_service(const NodeRecord& node) { return node.incident && node.incident->stage > Stage::queued; }

Fleet::Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot)
    : catalog(&known_faults), settings(std::move(given)), record(std::move(snapshot.fleet)) {
  for (NodeRecord& node : snapshot.nodes) {
    index(node);
    const NodeName name = node.name;
    nodes.emplace(name, Node{std::move(node), {}});
  }
}

void Fleet::index(const NodeRecord& node) {
  if (!node.incident) return;
  const Incident& incident = *node.incident;
  if (out_of_service(node)) ++out_;
  if (incident.stage == Stage::queued) queued.emplace(incident.id, node.name);
  if (incident.repair) open_repairs.emplace(incident.repair->id, node.name);
  if (incident.ticket) open_tickets.emplace(incident.ticket->id, node.name);
}

void Fleet::unindex(const NodeRecord& node) {
  if (!node.incident) return;
  const Incident& incident = *node.incident;
  if (out_of_service(node)) --out_;
  queued.erase(incident.id);
  if (incident.repair) open_repairs.erase(incident.repair->id);
  if (incident.ticket) open_tickets.erase(incident.ticket->id);
}

void Fleet::reindex(const NodeRecord& before, Node& node, Time now) {
  unindex(before);
  index(node.record);
  if (node.live.in_slot) --in_slots_;
  node.live.in_slot = needs_slot(node.record, now);
  if (node.live.in_slot) ++in_slots_;
}

void Fleet::set_wake(Node& node, std::optional<Time> wake) {
  if (node.live.wake == wake) return;
  if (node.live.wake) wakes.erase({*node.live.wake, node.record.name});
  node.live.wake = wake;
  if (wake) wakes.emplace(*wake, node.record.name);
}

const Mute* Fleet::mute(std::string_view signature, Time now) const {
  const auto found = std::ranges::find(record.mutes, signature, &Mute::signature);
  return found != record.mutes.end() && now < found->until ? &*found : nullptr;
}

std::optional<std::string> Fleet::out_of_service_limit() const {
  const std::size_t limit = settings.policy.limits.out_of_service.of(nodes.size());
  if (out_ < limit) return std::nullopt;
  return fmt::format("out_of_service allows {} and {} out", counted(limit, "node"),
                     out_ == 1 ? "1 is" : fmt::format("{} are", out_));
}

std::optional<std::string> Fleet::repair_limit() const {
  const std::size_t limit = settings.policy.limits.concurrent_repairs.of(nodes.size());
  if (in_slots_ < limit) return std::nullopt;
  return fmt::format("another repair to end: concurrent_repairs allows {}", limit);
}

}  // namespace gpumend
