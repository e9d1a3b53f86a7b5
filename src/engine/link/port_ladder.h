#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// Which repair a link can have, and whom it would disturb.

// The nodes that lose some of their way to the rest of the fabric when the link goes down.
[[nodiscard]] std::vector<NodeName> nodes_behind(const Fabric& fabric, const FabricFaultFacts& fault);
// The policies of those nodes. A switch is no node, so the fleet's own policy always has a say too.
[[nodiscard]] std::vector<PolicyInForce> policies_for(const Fleet& fleet, const FabricFaultFacts& fault);
// Why the action must not take the port down, such as that it is the last uplink. Empty if it may.
[[nodiscard]] std::string why_left_up(const Fleet& fleet, const LinkIncident& fault, Action action);

struct PortRung {
  Action action = Action::ticket;
  std::string passed_over;  // if it is a ticket although an action on the port was still untried, why
};
[[nodiscard]] PortRung rung_for(const Fleet& fleet, const LinkIncident& fault);

}  // namespace gpumend
