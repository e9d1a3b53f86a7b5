#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

// Another node on the same physical machine.
struct NeighbourStatus {
  NodeName node;
  bool cordoned = false;
  std::vector<Job> jobs;
  std::vector<std::string> bystanders;
  bool has_only_controller = false;
  bool scheduled = true;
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
};

}  // namespace gpumend
