#include "engine/fleet/incident_index.h"

namespace gpumend {
namespace {

template <class Id, class Owner>
void file_under(std::map<Id, Owner>& by_id, const Id& id, const std::type_identity_t<Owner>& owner, bool present) {
  if (present) {
    by_id.emplace(id, owner);
  } else {
    by_id.erase(id);
  }
}

}  // namespace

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
  const auto take = [&](const std::optional<NodeName>& host) {
    if (host) hosts_taken_[*host] += present ? 1 : -1;
  };
  take(node.host);
  const auto file_machine = [&](const std::string& machine) {
    std::set<NodeName>& homes = faulty_by_machine_[machine];
    if (present) {
      homes.insert(node.name);
    } else {
      homes.erase(node.name);
    }
    if (homes.empty()) faulty_by_machine_.erase(machine);
  };
  if (!node.faults.empty() && !node.identity.machine.empty()) file_machine(node.identity.machine);
  for (const FormerMachine& former : node.former_machines) file_machine(former.id);
  for (const Ticket& ticket : node.quarantines) {
    file_under(open_tickets_, ticket.id, node.name, present);
    take(ticket.host);
  }
  if (!node.incident) return;
  const Incident& incident = *node.incident;
  if (const auto* repairing = std::get_if<phase::Repairing>(&incident.phase)) take(repairing->spare);
  if (incident.in<phase::Queued>()) file_under(queued_, incident.id, node.name, present);
  update(node.name, incident, present);
}

void IncidentIndex::update(const TargetId& target, const Incident& incident, bool present) {
  if (incident.repair) file_under(open_repairs_, incident.repair->id, target, present);
  if (incident.ticket) file_under(open_tickets_, incident.ticket->id, target, present);
}

bool IncidentIndex::is_taken(const NodeName& host) const {
  const auto found = hosts_taken_.find(host);
  return found != hosts_taken_.end() && found->second > 0;
}

std::optional<NodeName> IncidentIndex::only_home_of_faulty(const std::string& machine) const {
  const auto found = faulty_by_machine_.find(machine);
  if (found == faulty_by_machine_.end() || found->second.size() != 1) return std::nullopt;
  return *found->second.begin();
}

std::set<NodeName> IncidentIndex::earlier_homes_of(const std::string& serial) const {
  const auto found = homes_by_serial_.find(serial);
  return found == homes_by_serial_.end() ? std::set<NodeName>() : found->second;
}

}  // namespace gpumend
