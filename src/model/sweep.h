#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/health.h"

// Collective tests across nodes, and what they show.
namespace gpumend {

enum class Collective : std::uint8_t { all_reduce, all_gather, all_to_all };
constexpr auto names_of(Collective) { return words("all-reduce", "all-gather", "all-to-all"); }

struct Payload {
  Collective collective = Collective::all_reduce;
  std::uint64_t bytes = 0;
  double p50_us = 0;
  double p95_us = 0;  // 0 if it was not measured
  double algorithm_gbytes = 0;
  double bus_gbytes = 0;
};

struct RailPort {
  std::string host;
  std::string adapter;
  std::string interface;
  std::string guid;
};

// An all-reduce among the GPUs that have the same place on each node.
struct Rail {
  std::vector<RailPort> ports;
  double bus_gbytes = 0;  // 0 if the network failed
};

enum class SweepOutcome : std::uint8_t {
  no_result,  // it hung, was preempted or could not start, which says nothing of its nodes
  measured,
  error,  // every rank had started, and then the network failed
  wrong_results,
};
constexpr auto names_of(SweepOutcome) { return words("no-result", "measured", "error", "wrong-results"); }

struct SweepResult {
  SweepOutcome outcome = SweepOutcome::no_result;
  std::string detail;
  std::string library;
  std::string model;
  std::uint64_t ranks = 0;
  std::vector<Payload> payloads;
  std::vector<Rail> rails;
};

struct SweepRecord {
  std::uint64_t id = 0;
  std::uint64_t test = 0;
  std::uint64_t round = 0;
  Time time;
  std::vector<NodeName> nodes;
  CheckOutcome verdict = CheckOutcome::unknown;
  std::string why;
  SweepResult result;
};

// A sweep is judged again as more like it come in.
struct SweepVerdict {
  std::uint64_t sweep = 0;
  CheckOutcome verdict = CheckOutcome::unknown;
  std::string why;
};

// One fault that sweeps have located.
struct Finding {
  std::vector<std::string> candidates;  // in words; several if they cannot be told apart
  std::optional<NodeName> node;         // if it is among them, or a port of it is
  std::vector<std::string> links;       // the ids of those among them
  std::vector<std::string> switches;    // those among them
  bool within_node = false;             // every candidate is that node or a link of it
  bool intermittent = false;
  SweepOutcome outcome = SweepOutcome::measured;  // the worst that it caused
  double confidence = 0;
  std::vector<std::string> evidence;
};

// A node that the scheduler could start a sweep on now.
struct IdleNode {
  NodeName name;
  std::string partition;
  bool reserved = false;  // only for a sweep of its own, so it needs a partner that is not
  std::string model;
  bool finishing = false;  // not idle yet: the scheduler is clearing up after a job
};

}  // namespace gpumend
