#pragma once

#include "engine/fleet/budgets.h"
#include "engine/fleet/history_limit.h"
#include "engine/fleet/scheduler_exchange.h"
#include "engine/state.h"

// A node as the engine holds it in memory. Each group of its state belongs to one part in engine/node, and only that
// part is given the right to change it.
namespace gpumend {

struct AgentContact {
  std::optional<Time> heard;  // since the controller started
  Time listening_since;
  Time booted;  // when a new boot was last reported
  std::string log_problem;
  bool restating = false;  // it has faults to state again, which a restore has lost

  // Since when the agent has said nothing.
  [[nodiscard]] Time silent_since() const { return heard.value_or(listening_since); }
};

struct IdleTest {
  bool under_way = false;  // it holds one of the fleet's places
  std::optional<std::uint64_t> task;
  Time started;
  Time expires;
  Time next_read;
  std::optional<std::vector<CheckResult>> results;  // they count if the node is then still idle
};

// The saving of evidence before one repair.
struct EvidenceCollection {
  std::uint64_t repair = 0;
  Time deadline;
  bool awaits_agent = false;
  bool awaits_bmc = false;
  std::vector<std::string> saved;
};

struct RunningAction {
  bool awaits_answer = false;  // this run of the controller sent the action, and its executor has not answered
  Time next_power_check;
  std::string power_problem;  // of the last check
};

// The scheduler's job that tests a node at the end of its validation.
struct ValidationJob {
  std::optional<Call> call;
  Time next_try;
};

// The site's scripts are run again and again while the node is out for one of them.
struct ScriptReruns {
  std::optional<std::uint64_t> task;
  Time next;
};

// What is known of a node only in this run of the controller. It is learnt again after a restart.
struct Live {
  AgentContact agent;
  BootWatch boots;
  AgentLimit limit;
  std::uint64_t health_sequence = 0;  // of the last health report that was taken
  std::optional<TestProgress> progress;
  SchedulerExchange scheduler;
  MembershipCheck membership_check;
  Time next_eviction;
  Time next_unreserve;
  Time next_cordon_search;
  bool hidden_from_cordon_search = false;  // at its last read
  IdleTest idle_test;
  EvidenceCollection collection;
  RunningAction action;
  ValidationJob validation_job;
  ScriptReruns scripts;
};

struct Node {
  NodeRecord record;
  Live live;
  PackedHealth health;  // apart from the record, since it is large and seldom changes

  // The rest follows from the record and the settings. Fleet keeps it up to date.
  Placement place;
  const Policy* policy = nullptr;
  const PolicyOverride* group = nullptr;  // null under the fleet's own policy
  Budgets::Member budget;
  std::optional<Time> wake;

  // What the scheduler last showed.
  [[nodiscard]] const NodeStatus& status() const { return live.scheduler.status(); }
};

// Whether gpumend must not touch the node. In the mode observe, it still undoes its own cordon when a person asks.
[[nodiscard]] inline bool only_observes(const Node& node) {
  return node.policy->observes() && !(node.record.incident && node.record.incident->release_requested());
}

}  // namespace gpumend
