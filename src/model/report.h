#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/node_name.h"
#include "model/signal.h"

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

enum class CheckOutcome : std::uint8_t { pass, fail, unknown };
constexpr auto names_of(CheckOutcome) { return words("pass", "fail", "unknown"); }

struct CheckResult {
  std::string name;
  CheckOutcome outcome = CheckOutcome::unknown;
  std::string detail;
};

// The results of every check in the agent's configuration.
struct CheckRun {
  std::uint64_t task = 0;
  std::vector<CheckResult> results;
};

// A heartbeat, with whatever there is to tell.
struct AgentReport {
  std::string boot;
  std::optional<Batch> batch;
  std::optional<CheckRun> checks;
  bool caught_up = false;  // the log was read to its end, and nothing else waits in the spool
  std::string problem;     // why the log cannot be read, if it cannot
};

struct AgentOrders {
  Duration heartbeat{};
  std::optional<std::uint64_t> run_checks;  // a task number; each runs once
};

struct EnrolRequest {
  NodeName node;
  std::string credential;  // chosen and saved by the agent first, so that a lost answer loses nothing
  LogMark log_end;
};

}  // namespace gpumend
