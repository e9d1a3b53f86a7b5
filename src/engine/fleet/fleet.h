#pragma once

#include <map>
#include <set>

#include "catalog/catalog.h"
#include "engine/fleet/blockers.h"
#include "engine/fleet/checkpoints.h"
#include "engine/fleet/fabric/fabric.h"
#include "engine/fleet/incident_index.h"
#include "engine/fleet/node.h"
#include "engine/fleet/outputs.h"
#include "engine/settings.h"
#include "policy/peers.h"

namespace gpumend {

// The scheduler's or the inventory's nodes that have not enrolled.
struct ExpectedNodes {
  std::optional<Time> wake;
  std::map<NodeName, Time> absent;        // each with the time at which to page for it
  std::set<NodeName> exempt;              // those that need no agent, or are powered down
  std::map<NodeName, ListedNode> listed;  // what the scheduler says of each of both kinds
  Time called;
  Time failure_paged;
  Time stranger_paged;
};

// What keeps many nodes from doing one thing at the same time.
struct Pacing {
  std::size_t idle_tests = 0;                     // under way
  int cordon_searches = 0;                        // begun since the start
  std::map<std::string, Time> service_evictions;  // when each service last lost a replica to an eviction
};

// Everything that the engine holds, in parts. Code that works on one node or link keeps the fleet as const, beside the
// few parts that it may change.
class Fleet {
 public:
  Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot);

  Node& add(NodeRecord node);
  void configure(Settings given);
  // Works out every node's policy and failure domains again, as after a change of the topology.
  void place_all();
  // Brings the indexes and budgets up to date with a node that was `before` when they last saw it.
  void reindex(const NodeRecord& before, Node& node, Time now);
  void reindex(const LinkIncident& before, const LinkIncident& fault);
  void set_wake(Node& node, std::optional<Time> wake);
  // Nodes by the time at which they next have something to do.
  [[nodiscard]] const std::set<std::pair<Time, NodeName>>& wakes() const { return wakes_; }
  [[nodiscard]] const IncidentIndex& index() const { return index_; }
  // The virtual machines of each hypervisor, by the inventory or since a migration.
  [[nodiscard]] const std::map<NodeName, std::vector<NodeName>>& guests() const { return guests_; }

  // Whether it has enrolled, or the inventory or the scheduler has it.
  [[nodiscard]] bool knows(const NodeName& node) const;
  [[nodiscard]] Placement placement_of(const NodeName& host) const;
  // The node need not have enrolled.
  [[nodiscard]] PolicyInForce policy_of(const NodeName& node) const;
  // Each policy that one of these nodes is under, once. With no node, the fleet's own.
  [[nodiscard]] std::vector<PolicyInForce> policies_of(std::span<const NodeName> names) const;
  // The scopes that the inventory and the scheduler's labels put a machine in, such as its rack and its hall. It may be
  // a switch, or a node that has not enrolled.
  [[nodiscard]] std::vector<std::string> scopes_around(const NodeName& machine) const;
  [[nodiscard]] std::vector<FailureDomain> failure_domains(const Node& node, std::string_view signature) const;
  [[nodiscard]] std::optional<NodeName> free_spare(const Node& node, Time now) const;
  [[nodiscard]] std::string runbook_for(const std::string& signature) const;
  // For this long after the controller's start, a silent agent means nothing.
  [[nodiscard]] Duration start_grace() const { return 2 * settings.heartbeat; }
  // Whether the node's agent has reported within that long.
  [[nodiscard]] bool hears_agent(const Node& node, Time now) const {
    return node.live.agent.heard > now - start_grace();
  }
  [[nodiscard]] Safeguards safeguards(Time now) const;
  // For a node that is not itself being repaired. It need not have enrolled.
  [[nodiscard]] std::optional<Blocker> blocker_of_bystander(Intent intent, const NodeName& name, Time now) const;
  // Whether a suspension of this kind covers the node at that time. This is for judging evidence, such as silence
  // during planned work. What gpumend may do is for `blocker` to say.
  [[nodiscard]] bool is_under(SuspensionKind kind, const Node& node, Time time) const;

  const Catalog* catalog;
  Settings settings;
  FleetRecord record;  // its mutes are in `holds`
  Holds holds;
  Budgets budgets;
  Breakers breakers;
  TrackRecord track_record;
  Peers peers;
  ReportedCheckpoints checkpoints;
  SubmissionLimit submission_limit;
  Pacing pacing;
  FollowUps follow_ups;
  ExpectedNodes expected_nodes;
  std::map<NodeName, Node> nodes;
  Fabric fabric;
  std::optional<Inventory> labelled;  // where the scheduler's labels place the nodes, once it has said
  std::optional<Time> breakers_wake;
  Time started;
  std::uint64_t calls = 0;     // the id of the last call to the outside
  std::uint64_t placings = 0;  // rises when a node is added or moved

 private:
  [[nodiscard]] const PolicyOverride* group_of(const Placement& place) const;
  void sample_peers();
  void place(Node& node);
  void count(Node& node, Time now);
  void list_as_migrated_guest(const NodeRecord& node);

  IncidentIndex index_;
  std::set<std::pair<Time, NodeName>> wakes_;
  std::map<NodeName, std::vector<NodeName>> guests_;
  std::vector<NodeName> spares_;
};

}  // namespace gpumend
