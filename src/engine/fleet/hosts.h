#pragma once

#include "engine/fleet/fleet.h"

// The physical machine under a node, and the other nodes on it.
namespace gpumend {

[[nodiscard]] NodeName host_of(const Node& node);
[[nodiscard]] HostAccess access_to(const Fleet& fleet, const NodeName& host);

// Why the action's executor cannot reach the node; empty if it can.
[[nodiscard]] std::string_view why_unreachable(const Fleet& fleet, const Node& node, Action action, Time now);

// The other nodes that go down with the action.
[[nodiscard]] std::vector<NodeName> neighbours_hit(const Fleet& fleet, const Node& node, Action action);

[[nodiscard]] std::string names_in(const std::vector<NodeName>& nodes);

// The node of the only controller, if it is this one or a neighbour that goes down with the action.
[[nodiscard]] std::optional<NodeName> controller_on_host(const Fleet& fleet, const Node& node, Action action);

// The open ticket that another node left with this one's host, when it was migrated away or retired.
[[nodiscard]] const Ticket* quarantine_of_host(const Fleet& fleet, const Node& node);

struct HostUse {
  std::vector<NodeName> at_work;       // its nodes that are in service, or still have work
  std::vector<NodeName> out_of_reach;  // those that gpumend cannot cordon: they have no agent, or are only observed
  bool all_seen = true;                // the scheduler has shown each of the others cordoned
};
[[nodiscard]] HostUse use_of_host(const Fleet& fleet, const NodeName& host, Time now);

// A neighbour's open ticket, or its repair that has authority to restart the host, goes first. The node stays out for
// it.
[[nodiscard]] std::optional<Blocker> blocker_on_host(const Fleet& fleet, const Node& node);

// The same, and then the validation of that neighbour: if it fails, the host is turned off again.
[[nodiscard]] std::optional<Blocker> blocker_to_returning_to_host(const Fleet& fleet, const Node& node);

// Whether the node needs a technician, on a host to which one is coming anyway.
[[nodiscard]] bool joins_ticket_on_host(const Fleet& fleet, const Node& node, Time now);

// Another node's open ticket for the same machine. A technician may be working inside it, so its power must stay as it
// is.
[[nodiscard]] const Ticket* ticket_in_the_way(const Fleet& fleet, const Node& node, Action action);

// Waits for a neighbour that the last read showed, and that is still in service or must be left alone.
[[nodiscard]] std::optional<Blocker> blocker_of_neighbours(const Fleet& fleet, const Node& node, Time now);

// How many of the other nodes on its machine count against `out_of_service`.
[[nodiscard]] std::size_t others_out_on_host(const Fleet& fleet, const Node& node);

// Only the store knew where a migrated node runs, so after a restore a person must say.
void page_for_lost_migrations(const Fleet& fleet, Outputs& out);

}  // namespace gpumend
