#pragma once

#include "engine/fleet/blockers.h"

// Internal to the engine: what holds a write back. Each is asked when the write is decided on, and again by
// Engine::objection_to just before it goes out.
namespace gpumend {

// Gives each write of the step its guard.
void guard_writes(const Fleet& fleet, Step& step, Time now);

// Whether the node has been admitted, and gpumend has yet to do anything to it.
[[nodiscard]] bool untouched(const NodeRecord& node);

[[nodiscard]] std::optional<Blocker> blocker_to_cordoning(const Fleet& fleet, const Node& node, Time now);

// Why a node that is done with must keep its cordon.
[[nodiscard]] std::optional<Blocker> blocker_to_releasing(const Fleet& fleet, const Node& node, Time now);

// A request to lift the node's cordon that may still be on its way. Under it, a job could start during a repair.
[[nodiscard]] std::optional<Blocker> release_in_flight(const Fleet& fleet, const Node& node, Time now);

}  // namespace gpumend
