#pragma once

#include "engine/fleet/fleet.h"
#include "engine/node/node_log.h"

namespace gpumend {

// What a node's ticket says.

// Fills in the place, the fault, the instructions and the evidence from the node's incident as it stands.
void describe_incident(Ticket& ticket, const Fleet& fleet, const Node& node, const HealthRecord& health);
// Turns the ticket into one that calls no technician.
void address_to_administrator(Ticket& ticket, const Catalog& catalog, const Diagnosis& fault);

// "gpu017, hall H1, rack A".
[[nodiscard]] std::string whereabouts(const Ticket& ticket);
// The fault, and what a technician does about it.
[[nodiscard]] std::string work_for(const Catalog& catalog, const OpenFault& open);
// Whether the vendor is known to replace the part for this fault.
[[nodiscard]] std::string rma_criterion(const Ticket& ticket, const Signature* signature);

// Whether the node's machine may be turned off, which a technician must know before anything else.
[[nodiscard]] std::string notice_for(const Fleet& fleet, const Node& node, bool free_to_touch);
// Saves a ticket whose notice has changed, and pages for it.
void announce_notice(const Ticket& ticket, NodeLog& log, Outputs& outputs);

}  // namespace gpumend
