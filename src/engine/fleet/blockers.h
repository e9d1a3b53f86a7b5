#pragma once

#include "engine/fleet/fleet.h"

// Internal to the engine: what holds a node back. The lifecycle obeys the same answers that operators read.
namespace gpumend {

struct Blocker {
  std::string what;  // completes "the node waits for ..."
  std::optional<Time> until;
};

// How long after the controller's start a silent agent means nothing.
[[nodiscard]] Duration start_grace(const Fleet& fleet);

// A suspension of this kind that covers the node now.
[[nodiscard]] const Suspension* suspension(const Fleet& fleet, const Node& node, SuspensionKind kind, Time now);

// The same, as a reason to wait.
[[nodiscard]] std::optional<Blocker> suspended(const Fleet& fleet, const Node& node, SuspensionKind kind, Time now);

// The open breaker of the signature that the node is held for.
[[nodiscard]] std::optional<Blocker> signature_tripped(const Fleet& fleet, const Node& node);

// A burn-in, or a repair with a person's override, passes `out_of_service` and the breakers.
[[nodiscard]] bool needs_no_room(const Node& node);

// Why the node may not leave service.
[[nodiscard]] std::optional<Blocker> blocker_to_leaving(const Fleet& fleet, const Node& node, Time now);

// Why nothing should even be proposed for it: an open breaker, a person's order, or a switch.
[[nodiscard]] std::optional<Blocker> blocker_to_planning(const Fleet& fleet, const Node& node, Time now);

// What forbids a disruptive step on a draining node right now, its jobs apart.
[[nodiscard]] std::optional<Blocker> blocker_to_acting(const Fleet& fleet, const Node& node, Time now);

// When a draining node's jobs may be evicted at the latest; none if never.
[[nodiscard]] std::optional<Time> eviction_time(const Node& node);

// Whether every job has just saved its work, which makes now the cheapest time to evict.
[[nodiscard]] bool just_checkpointed(const Node& node, Time now);

// As `blocker_to_leaving`, were there room under `out_of_service`; and where there is none.
[[nodiscard]] std::optional<Blocker> blocker_to_leaving_but_room(const Fleet& fleet, const Node& node, Time now);
[[nodiscard]] std::vector<const Domain*> domains_without_room(const Fleet& fleet, const Node& node);

// Whether planned work, a burst or its switch would explain a fault of its network that began then.
[[nodiscard]] bool shares_a_cause(const Fleet& fleet, const Node& node, Time began, Time now);

}  // namespace gpumend
