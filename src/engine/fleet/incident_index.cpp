#include "engine/fleet/incident_index.h"

namespace gpumend {

void IncidentIndex::add(const NodeRecord& node) {
  update(node, true);
  if (can_make_room(node)) degraded_and_out_.insert(node.name);
  for (const Attempt& attempt : node.attempts) {
    if (attempt.part_only) homes_by_serial_[attempt.component.serial].insert(node.name);
  }
}

void IncidentIndex::remove(const NodeRecord& node) {
  update(node, false);
  degraded_and_out_.erase(node.name);
}

void IncidentIndex::update(const NodeRecord& node, bool present) {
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
  for (const Ticket& ticket : node.quarantines) {
    file(open_tickets_, ticket.id);
    take(ticket.host);
  }
  if (!node.incident) return;
  const Incident& incident = *node.incident;
  if (const auto* repairing = std::get_if<phase::Repairing>(&incident.phase)) take(repairing->spare);
  if (incident.in<phase::Queued>()) file(queued_, incident.id);
  if (incident.repair) file(open_repairs_, incident.repair->id);
  if (incident.ticket) file(open_tickets_, incident.ticket->id);
}

bool IncidentIndex::is_taken(const NodeName& host) const {
  const auto found = hosts_taken_.find(host);
  return found != hosts_taken_.end() && found->second > 0;
}

std::set<NodeName> IncidentIndex::earlier_homes_of(const std::string& serial) const {
  const auto found = homes_by_serial_.find(serial);
  return found == homes_by_serial_.end() ? std::set<NodeName>() : found->second;
}

}  // namespace gpumend
