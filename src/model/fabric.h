#pragma once

#include "model/records.h"
#include "model/stage.h"
#include "model/sweep.h"
#include "model/topology.h"

// What operators read of the fabric, and what the controller keeps of it.
namespace gpumend {

enum class FabricTestState : std::uint8_t { queued, running, passed, failed, inconclusive, cancelled };
constexpr auto names_of(FabricTestState) {
  return words("queued", "running", "passed", "failed", "inconclusive", "cancelled");
}

struct FabricTest {
  std::uint64_t id = 0;
  FabricTestState state = FabricTestState::queued;
  std::string reason;
  std::vector<NodeName> nodes;  // that a person named; none for every idle one
  std::uint64_t rounds = 0;
  std::uint64_t sweeps = 0;  // planned so far
  Time created;
  std::optional<Time> ended;
  std::string outcome;
  std::vector<Finding> findings;
  std::vector<std::string> doubts;
  std::vector<NodeName> untested;
};

enum class FabricFaultState : std::uint8_t {
  planning,
  awaiting_approval,
  repairing,
  awaiting_technician,
  validating,
  closed
};
constexpr auto names_of(FabricFaultState) {
  return words("planning", "awaiting-approval", "repairing", "awaiting-technician", "validating", "closed");
}

// What is known of the fault of a link or a switch. The fault of a node's own link belongs to that node.
struct FabricFaultFacts {
  std::string signature;
  NodeName device;                    // the switch that its repairs, its ticket and its history are filed under
  std::optional<Link> link;           // set if the fault is known to be in this link
  std::vector<std::string> switches;  // otherwise, the switches and links that it may be in
  std::vector<std::string> links;
  bool swept = false;  // sweeps found it, and only they can show that it is gone
  std::string summary;
  std::vector<std::string> evidence;
  std::string waiting_for;
  std::vector<Action> tried;
  Port port;              // the end that was last acted on
  std::string left_up;    // why its port was not disabled
  bool disabled = false;  // by gpumend, which must enable it again
  std::optional<Time> sound_since;
  bool dismissed = false;
  std::optional<Time> closed;
  std::string outcome;

  bool operator==(const FabricFaultFacts&) const = default;
};

// The incident of a link or a switch, as it is stored and shown.
struct FabricFault : FabricFaultFacts {
  std::uint64_t id = 0;
  FabricFaultState state = FabricFaultState::planning;  // a summary of `stage` and `closed`
  Stage stage = Stage::planning;
  Time opened;
  Time since;                     // in this stage
  std::optional<Time> remind_at;  // while its action runs, that action's deadline
  std::string last_failure;
  std::optional<Repair> repair;
  std::optional<Ticket> ticket;
  bool release_requested = false;  // by a person, so it is enabled and validated even in the mode observe

  bool operator==(const FabricFault&) const = default;
};

// When a sweep last judged "node:NAME", or crossed "uplinks:SWITCH".
struct Coverage {
  std::string name;
  std::optional<Time> tested;
  bool passed = false;
};

struct LinkQuery {
  std::string after;  // an id
  std::size_t limit = 0;
  std::string device;  // empty for all
  bool only_troubled = false;
};

struct LinkSummary {
  std::string id;
  Link link;
  std::string trouble;
  std::vector<std::string> counters;
  std::optional<Time> tested;
};

struct FabricSummary {
  std::optional<Time> surveyed;
  std::uint64_t switches = 0;
  std::uint64_t links = 0;
  std::uint64_t troubled_links = 0;
  std::uint64_t open_faults = 0;
  // Those that a sweep has covered within the period, of all.
  std::uint64_t nodes = 0;
  std::uint64_t nodes_covered = 0;
  std::uint64_t uplinks = 0;
  std::uint64_t uplinks_covered = 0;
  std::optional<std::uint64_t> running_test;
  std::vector<std::string> problems;
};

}  // namespace gpumend
