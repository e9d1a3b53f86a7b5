#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/records.h"
#include "simulation/replay/descriptions.h"

namespace gpumend::replay {

struct TracedFault {
  Duration start{};  // since the trace began
  NodeName node;
  const Signature* signature = nullptr;
  std::optional<Duration> open;    // for how long it stayed so
  std::optional<Action> cure;      // where the trace knows better than that
  Action at_least = Action::none;  // whatever those say, since it outlived something lighter
};

struct Trace {
  std::string source;
  bool generated = false;
  std::vector<TracedFault> faults;  // by their starts
  Duration span{};
  std::size_t fleet = 0;           // how many nodes were watched; 0 if it does not say
  std::vector<std::string> notes;  // on whatever was not taken just as it stood
};

constexpr Duration longest_trace = 3653 * 24h;

// InfiniteHBD's JSON, a table, or what `gpumend history --json` prints. An error names the row.
[[nodiscard]] Result<Trace> read_trace(const TextFile& file, const Descriptions& descriptions);

// Whether the fleet can have been watched for only so long.
[[nodiscard]] Result<> check_span(const Trace& trace, Duration span);

// The faults in a controller's history, each with the repair that ended it.
[[nodiscard]] Result<Trace> trace_of_history(std::span<const HistoryEntry> history, const Descriptions& descriptions);

// Faults at the rates in replay/generated.yaml.
[[nodiscard]] Result<Trace> generate_trace(const Catalog& catalog, std::span<const NodeName> nodes,
                                           std::uint64_t gpus_per_node, Duration span, std::uint64_t seed);

}  // namespace gpumend::replay
