#pragma once

#include <map>
#include <set>

#include "catalog/catalog.h"
#include "engine/fleet/checkpoints.h"
#include "engine/fleet/fabric.h"
#include "engine/fleet/history_limit.h"
#include "engine/settings.h"
#include "engine/state.h"
#include "policy/breakers.h"
#include "policy/peers.h"

// Internal to the engine.
namespace gpumend {

// A scheduler call under way.
struct Call {
  enum class Kind : std::uint8_t {
    probe,
    without_jobs,
    look,
    cordon,
    evict,
    uncordon,
    idle,
    idle_after,
    reserve,
    lift,
    unreserve
  };
  std::uint64_t id = 0;
  Kind kind = Kind::look;
  Time expires;
  bool stale = false;  // the incident has moved on since it was made
};

struct IdleTest {
  bool under_way = false;  // it holds one of the fleet's places
  std::optional<std::uint64_t> task;
  Time started;
  Time expires;
  Time next_look;
  std::optional<std::vector<CheckResult>> results;  // they count if the node is then still idle
};

// The saving of evidence before one repair.
struct Collection {
  std::uint64_t repair = 0;
  Time deadline;
  bool awaits_agent = false;
  bool awaits_bmc = false;
  std::vector<std::string> saved;
};

// What is known of a node only in this run, and is learnt again after a restart.
struct Live {
  std::optional<Time> heard;
  Time listening_since;
  BootWatch boots;
  AgentLimit limit;
  Time booted;  // when a new boot was last reported
  std::string log_problem;
  std::optional<Call> call;
  Time next_look;
  std::string scheduler_error;
  Time next_eviction;
  Time next_unreserve;
  NodeStatus status;           // at the last look
  std::size_t own_jobs = 0;    // the first of the status's jobs; the rest are its neighbours'
  Duration neighbours_wait{};  // the longest that those may run on, by their own nodes' policies
  bool acting = false;         // an Act of this run has yet to answer
  std::optional<Time> wake;
  std::uint64_t health_sequence = 0;
  std::optional<TestProgress> progress;
  IdleTest idle_test;
  Collection collection;
  Time next_power_check;
  std::string power_problem;  // of the last check
  std::optional<Call> test_job;
  Time next_test_job;
  Time next_cordon_search;
  std::optional<std::uint64_t> script_task;  // runs the site's scripts again, while the node is out for one
  Time next_script_task;
};

// A scope of the inventory or the policy, with its running totals.
struct Domain : FailureDomain {
  std::size_t out = 0;
  std::size_t repairing = 0;
};

struct Node {
  NodeRecord record;
  Live live;
  PackedHealth health;  // apart from the record, since it is large and seldom changes
  // The rest follows from the record and the settings, and Fleet keeps it so.
  Placement place;
  const Policy* policy = nullptr;
  const PolicyOverride* group = nullptr;
  std::vector<Domain*> domains;
  bool counts_as_out = false;
  bool counts_as_repairing = false;
};

// A stage that waits for a machine, not a person, pages after this long.
constexpr Duration stall_limit = 10min;

// The signatures of incidents that no log line opens.
constexpr std::string_view burn_in_signature = "burn-in";
constexpr std::string_view manual_signature = "manual-repair";
constexpr std::string_view retired_signature = "retired";
constexpr std::string_view shared_host_signature = "shared-host";
constexpr std::string_view unreachable_signature = "node-unreachable";

[[nodiscard]] bool out_of_service(const NodeRecord& node);
[[nodiscard]] bool retired(const NodeRecord& node);
// Each is true in the stage of that name, and of the repair that evicts work for an open ticket.
[[nodiscard]] bool is_draining(const Incident& incident);
[[nodiscard]] bool awaits_answer(const Incident& incident);
// It has an open ticket, for which somebody is to work on the machine; or one that needs no visit.
[[nodiscard]] bool waits_for_technician(const Incident& incident);
[[nodiscard]] bool waits_for_administrator(const Incident& incident);
// A node that is new or retired is no capacity that the fleet has lost.
[[nodiscard]] bool uses_budget(const NodeRecord& node);
// The mode is observe, and no person has asked for the node's release.
[[nodiscard]] bool only_observes(const Node& node);

struct ExpectedNodes {
  std::optional<Time> wake;
  std::map<NodeName, Time> absent;  // nodes that have not enrolled, and when to page for each
  std::set<NodeName> exempt;        // those that need no agent
  Time called;
  Time failure_paged;
  Time stranger_paged;
};

// Every node, and the indexes that answer questions about all of them without visiting each.
class Fleet {
 public:
  Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot);

  Node& add(NodeRecord node);
  void configure(Settings given);
  // After the topology has changed.
  void place_all();
  // Brings the indexes up to date with a node that was `before` when they last saw it.
  void reindex(const NodeRecord& before, Node& node, Time now);
  void set_wake(Node& node, std::optional<Time> wake);

  // Whether it has enrolled, or the inventory or the scheduler has it.
  [[nodiscard]] bool knows(const NodeName& node) const;
  [[nodiscard]] std::string runbook_for(const std::string& signature) const;
  [[nodiscard]] const PolicyOverride* group_of(const Placement& place) const;
  [[nodiscard]] Placement placement_of(const NodeName& host) const;
  [[nodiscard]] std::vector<FailureDomain> failure_domains(const Node& node, std::string_view signature) const;
  [[nodiscard]] std::optional<NodeName> free_spare(const Node& node, Time now) const;
  // Those that can reach this node, and `migrate` only while there is a spare for it.
  [[nodiscard]] Executors executors_for(const Node& node, Time now) const;
  [[nodiscard]] const Mute* mute(std::string_view signature, Time now) const;

  const Catalog* catalog;
  Settings settings;
  FleetRecord record;
  std::map<NodeName, Node> nodes;
  std::map<std::string, Domain> domains;
  Breakers breakers;
  TrackRecord track_record;
  Peers peers;
  ExpectedNodes expected_nodes;
  Fabric fabric;
  std::optional<Inventory> labelled;                  // by the scheduler, once it has said
  std::map<NodeName, std::vector<NodeName>> guests;   // by hypervisor: by the inventory, or since a migration
  std::map<NodeName, NodeName> neighbours_to_cordon;  // each for the node whose repair restarts it
  std::set<NodeName> quarantines_to_review;           // nodes that left a ticket on a host whose use has changed
  std::size_t idle_tests = 0;
  ReportedCheckpoints checkpoints;
  SubmissionLimit submission_limit;
  std::map<std::string, Time> service_evictions;
  std::map<std::string, std::set<NodeName>> parts_left_on;  // by serial: nodes that may remember repairs of it
  Time started;
  std::uint64_t calls = 0;
  std::uint64_t placings = 0;  // rises when a node is added or moved

  std::set<std::pair<Time, NodeName>> wakes;
  std::optional<Time> breakers_wake;
  bool room_appeared = false;                // so a queued node may now leave service
  std::map<std::uint64_t, NodeName> queued;  // by incident, so the oldest is first
  std::set<NodeName> degraded_out;           // whose places a faulty node may take
  int cordon_searches = 0;                   // begun since the start
  std::map<std::uint64_t, NodeName> open_repairs;
  std::map<std::uint64_t, NodeName> open_tickets;

 private:
  void sample_peers();
  void place(Node& node);
  void displace(Node& node);
  void count(Node& node, bool out, bool repairing);
  void index(const NodeRecord& node, bool present);
  void list_as_migrated_guest(const NodeRecord& node);

  std::vector<NodeName> spares_;
  std::map<NodeName, int> hosts_taken_;
};

}  // namespace gpumend
