#pragma once

#include <span>

#include "engine/fleet.h"

// Internal to the engine: what a node waits for. The lifecycle obeys the same answers that operators read.
namespace gpumend {

struct Hindrance {
  std::string what;
  std::optional<Time> until;
};

// How long after the controller's start a silent agent means nothing.
[[nodiscard]] Duration start_grace(const Fleet& fleet);

// When a draining node's jobs may be evicted; none if never.
[[nodiscard]] std::optional<Time> eviction_time(const Fleet& fleet, const NodeRecord& node);

// What forbids a disruptive step on a draining node right now, its jobs apart.
[[nodiscard]] std::optional<Hindrance> hindrance_to_acting(const Fleet& fleet, const Node& node, Time now);

// Completes "the node waits for ...". Empty for a node with no incident.
[[nodiscard]] std::string waiting_for(const Fleet& fleet, const Node& node, Time now);

[[nodiscard]] NodeSummary summarize(const Fleet& fleet, const Node& node, Time now);

// "job 12 (alice)".
[[nodiscard]] std::string describe(std::span<const Job> jobs);

}  // namespace gpumend
