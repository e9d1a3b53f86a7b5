#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "detect/diagnosis/sweep_judge.h"
#include "model/inventory.h"
#include "model/request.h"
#include "policy/ladder.h"
#include "policy/policy.h"

namespace gpumend {

// A call to the scheduler may wait its turn behind others, and be several commands.
inline constexpr int timeouts_per_call = 10;
// The agent of a node in trouble reports this often, since its tasks come with the answers.
inline constexpr Duration busy_heartbeat = 1s;
// A periodic test that finds its nodes busy is tried this often within its period.
inline constexpr int tries_per_period = 24;
// A ticket quotes this many lines of a fault's evidence.
inline constexpr std::size_t lines_quoted = 10;

// The `fabric` section of the configuration; docs/fabric.md explains each setting.
struct FabricSettings {
  struct Executor {
    Duration timeout{};
    bool only_infiniband = false;
  };
  struct Sweeps {
    std::optional<Duration> every = 24h;  // none for "never"
    std::size_t at_once = 256;
    Duration timeout = 10min;
    Standards standards;
  };

  bool enabled = false;
  Duration every = 5min;
  Duration longest_survey = 10min;
  double min_capacity = 0.5;
  std::size_t max_disabled = 4;
  std::map<Action, Executor> executors;
  std::optional<Sweeps> sweeps;
};

// The machine that the controller runs on. Either member may be empty.
struct ControllerHost {
  std::string name;
  std::string boot;
};

struct Settings {
  Policy policy;
  std::vector<PolicyOverride> overrides;  // the first that fits a node applies
  std::shared_ptr<const Inventory> inventory = std::make_shared<Inventory>();
  Executors executors;
  std::map<Action, ExecutorKind> executor_kinds;
  std::optional<std::string> bmc_address;  // a template with {host}; none if there is no BMC driver
  std::map<std::string, DetectorTrust> detectors;
  Duration evidence_timeout = 2min;
  std::optional<Duration> test_job;  // how long the scheduler's validation job may take, if there is one
  bool reads_labels = false;         // the scheduler sends event::Placed
  FabricSettings fabric;
  std::map<std::string, std::string> runbooks;  // by signature, or "default"
  Duration scheduler_timeout = 30s;
  // The scheduler is read often for a node whose phase has just changed, and rarely once it has waited long.
  Duration fastest_poll = 1s;
  Duration slowest_poll = 30s;
  Duration heartbeat = 15s;
  Duration silence = 10min;            // an agent that is silent for this long is missing
  bool lists_nodes = false;            // the scheduler can list its nodes
  std::vector<std::string> agentless;  // patterns for nodes that need no agent
  std::vector<std::string> diskless;   // patterns, with * and ?, for nodes that enrol anew at every boot
  ControllerHost only_controller;      // empty where the store is shared, since a standby may take over
};

}  // namespace gpumend
