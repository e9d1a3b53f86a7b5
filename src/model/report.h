#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/diagnosis.h"
#include "model/health.h"

// What an agent and the controller say to each other.
namespace gpumend {

// Of one submission, as it is sent.
constexpr std::size_t max_evidence_bytes = 32U << 20U;

constexpr std::size_t max_signals_per_batch = 256;

// A point in a node's kernel log. Positions count records from 1 and rise through a boot.
struct LogMark {
  std::string boot;
  std::uint64_t position = 0;

  bool operator==(const LogMark&) const = default;
};

// The signals of a stretch of log. A batch never changes once sent, so `through` identifies a repeat.
struct Batch {
  LogMark through;
  std::vector<Signal> signals;
  std::uint64_t lost = 0;  // records that were overwritten unread, or dropped from a full spool

  bool operator==(const Batch&) const = default;
};

// A repair for the agent to carry out, once, if its own configuration allows it.
struct LocalRepair {
  std::uint64_t id = 0;
  std::string boot;  // in which alone it may run
  Action action = Action::none;
  Component component;
  std::string authority;
  std::string reason;
  Duration time_left{};
};

struct LocalOutcome {
  std::uint64_t repair = 0;
  ActionOutcome outcome = ActionOutcome::failed;
  std::string detail;
};

// A heartbeat, with whatever there is to tell.
struct AgentReport {
  std::string boot;
  std::optional<Batch> batch;
  std::optional<CheckRun> checks;
  bool caught_up = false;              // the log was read to its end, and nothing else waits in the spool
  std::string problem;                 // why the log cannot be read, if it cannot
  std::optional<HealthReport> health;  // when it has changed, and now and then
  std::optional<TestProgress> progress;
  bool job_refused = false;  // by its hook, since the last report that was answered
  std::optional<LocalOutcome> acted;
  std::optional<std::uint64_t> collected;  // all the evidence for this repair has been sent
  // These three tell a restart of the node from a copy of it.
  std::uint64_t run = 0;  // chosen at random when the agent starts
  std::string machine;    // as its firmware names it
  std::optional<Duration> uptime;
  std::string installation;  // changes when the operating system is installed anew; empty if that cannot be told
  // Where each batch ends that was acknowledged, and that the agent still keeps.
  std::vector<LogMark> acknowledged;
};

// What the controller has made of a node, for the node's hook.
enum class Standing : std::uint8_t {
  in_service,
  leaving,   // and nothing yet keeps jobs off it
  cordoned,  // in a scheduler
  observed,  // the mode is observe
};
constexpr auto names_of(Standing) { return words("in-service", "leaving", "cordoned", "observed"); }

struct NodeVerdict {
  Standing standing = Standing::in_service;
  Verdict verdict = Verdict::healthy;
  std::string summary;

  bool operator==(const NodeVerdict&) const = default;
};

struct AgentOrders {
  Duration heartbeat{};
  std::optional<Task> task;  // each runs once, and is given up when it is no longer asked for
  bool spare_gpus = false;   // they are being reset, which any client would block
  NodeVerdict verdict;
  std::optional<std::uint64_t> collect;  // the repair before which evidence is wanted
  std::optional<LocalRepair> repair;
  bool settled = false;                    // nothing that was reported is still open, so the agent need keep none of it
  bool lacks_health = false;               // the controller has not had the checks' results since it started
  std::optional<Time> controller_started;  // when this changes, it may have been restored from a backup
};

struct EnrolRequest {
  NodeName node;
  std::string credential;  // chosen and saved by the agent first, so that a lost answer loses nothing
  LogMark log_end;
  std::string machine;  // as in AgentReport
};

}  // namespace gpumend
