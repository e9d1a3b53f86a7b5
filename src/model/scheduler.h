#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/time.h"
#include "model/node_name.h"

namespace gpumend {

struct Job {
  std::string id;
  std::uint64_t gpus = 0;  // of the whole job, on all its nodes
  Time started;
  std::string owner;
  std::optional<Time> checkpointed;
  bool checkpoint_local = false;  // on the node's own disk
  std::string service;
  std::optional<std::uint64_t> replicas;  // the healthy ones of its service, itself included
};

struct PlacedJob {
  Job job;
  std::vector<NodeName> nodes;
};

// A job's own word that it has just saved its work.
struct Checkpoint {
  std::string job;
  Time time;
  bool local = false;
};

// How the reason starts with which the agent's hook drains a node.
constexpr std::string_view hook_reason = "gpumend hook: ";

// Whether the scheduler has a node, and has it turned on.
enum class Membership : std::uint8_t {
  present,
  powered_down,  // by the scheduler itself, or it is being powered down
  deleted,       // the scheduler has answered that it has no node of this name
};
constexpr auto names_of(Membership) { return words("present", "powered-down", "deleted"); }

// One entry of the scheduler's list of its nodes.
struct ListedNode {
  NodeName name;
  Membership membership = Membership::present;
  std::string instance;  // as in NodeStatus
  std::vector<std::string> partitions;
};

// For a scheduler that gives only the names.
[[nodiscard]] inline std::vector<ListedNode> as_listed(const std::vector<NodeName>& names) {
  std::vector<ListedNode> listed;
  listed.reserve(names.size());
  for (const NodeName& name : names) listed.push_back({name});
  return listed;
}

// What the scheduler has itself done to a cordon's reason.
enum class ReasonEdit : std::uint8_t {
  none,
  stale_note,  // it has added a note that no longer holds, which `reason` leaves out
  replaced,    // `reason` is its own, and it may have written that over another
};

// Another node on the same physical machine.
struct NeighbourStatus {
  NodeName node;
  bool cordoned = false;
  std::vector<Job> jobs;
  std::vector<std::string> bystanders;
  bool has_only_controller = false;
  bool scheduled = true;
  std::vector<std::string> eviction_losses;  // as in NodeStatus
  std::vector<std::string> bystander_losses;
};

// A node as its scheduler sees it.
struct NodeStatus {
  bool scheduled = true;  // false if no scheduler has it, so that there is nothing to cordon or wait for
  bool cordoned = false;
  std::string reason;      // as whoever cordoned it gave it
  bool reachable = true;   // the scheduler could start a job there, were it not cordoned
  bool responding = true;  // false only if the scheduler expects to hear from it, and does not
  bool automatic = false;  // the cordon is the scheduler's own reaction to that, and no person's
  std::vector<Job> jobs;
  bool by_script = false;  // the cordon is for a failed prolog or epilog, or from the agent's hook
  // Work that uses no GPU. It is not waited for, and is evicted before a restart.
  std::vector<std::string> bystanders;
  std::vector<NeighbourStatus> neighbours;  // those that the look named
  std::string registration;                 // changes when the scheduler's record is made anew, which loses any cordon
  // This controller runs there, and no other is ready elsewhere. It is no job or bystander, and is not evicted.
  bool has_only_controller = false;

  Membership membership = Membership::present;  // if it is `deleted`, nothing else here has a meaning
  // Names the machine that now has this name, if the scheduler can tell one machine from the next.
  std::string instance;
  // When that machine started, if the scheduler makes its machines itself and has no name for them.
  std::optional<Time> instance_started;
  // A program that lifts cordons on this node, whoever wrote them. If one is named, a missing cordon is no override.
  std::string lifts_cordons;
  bool shows_reason = false;  // operators read the reason here to learn how the repair stands
  ReasonEdit reason_edit = ReasonEdit::none;
  bool hides_cordon = false;      // the node is off, and `cordoned` is only assumed. A cordon can still be written
  bool restart_may_lift = false;  // the cordon is a person's, and is of a kind that need not outlast a restart
  // Why the scheduler could not use all of the node if it were returned now. It completes "The node waits because ...".
  std::string unfit;
  // What evicting its jobs would destroy for good, such as a pod that nothing would start again.
  std::vector<std::string> eviction_losses;
  std::vector<std::string> bystander_losses;  // likewise, for its bystanders
  // The scheduler's own services that keep the GPUs open, and that it can stop for a GPU reset.
  std::vector<std::string> gpu_holders;
};

// A node that is powered down, and of which the scheduler shows nothing. It runs no job, so it counts as cordoned,
// under a reason that the scheduler has taken away.
[[nodiscard]] inline NodeStatus status_of_hidden_node() {
  return {.cordoned = true,
          .membership = Membership::powered_down,
          .reason_edit = ReasonEdit::replaced,
          .hides_cordon = true};
}

}  // namespace gpumend
