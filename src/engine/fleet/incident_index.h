#pragma once

#include <map>
#include <set>

#include "engine/state/link_incident.h"
#include "engine/state/node_record.h"
#include "engine/state/target_id.h"

namespace gpumend {

// Answers questions about all incidents without visiting each.
class IncidentIndex {
 public:
  void add(const NodeRecord& node);
  void add(const LinkIncident& fault) { update(FabricFaultId{fault.id}, fault, true); }
  // What is removed must be as it was when it was added.
  void remove(const NodeRecord& node);
  void remove(const LinkIncident& fault) { update(FabricFaultId{fault.id}, fault, false); }

  // Nodes that wait to leave service, by incident, so the oldest is first.
  [[nodiscard]] const std::map<std::uint64_t, NodeName>& queued() const { return queued_; }
  // Nodes whose places under `out_of_service` a faulty node may take.
  [[nodiscard]] const std::set<NodeName>& degraded_and_out() const { return degraded_and_out_; }
  [[nodiscard]] const std::map<std::uint64_t, TargetId>& open_repairs() const { return open_repairs_; }
  [[nodiscard]] const std::map<std::uint64_t, TargetId>& open_tickets() const { return open_tickets_; }
  // Whether a node runs on this host since a migration, is on its way there, or has left a ticket on it.
  [[nodiscard]] bool is_taken(const NodeName& host) const;
  // Nodes that may remember repairs of the part with this serial number.
  [[nodiscard]] std::set<NodeName> earlier_homes_of(const std::string& serial) const;
  // The node whose record has open faults of the machine with this firmware id, if exactly one has.
  [[nodiscard]] std::optional<NodeName> only_home_of_faulty(const std::string& machine) const;

 private:
  void update(const NodeRecord& node, bool present);
  void update(const TargetId& target, const Incident& incident, bool present);

  std::map<std::uint64_t, NodeName> queued_;
  std::set<NodeName> degraded_and_out_;
  std::map<std::uint64_t, TargetId> open_repairs_;
  std::map<std::uint64_t, TargetId> open_tickets_;
  std::map<NodeName, int> hosts_taken_;
  std::map<std::string, std::set<NodeName>> homes_by_serial_;
  std::map<std::string, std::set<NodeName>> faulty_by_machine_;
};

}  // namespace gpumend
