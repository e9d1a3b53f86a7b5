#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// Fills in where the cable or the switch is, what is wrong with it, and whether it still carries traffic.
void describe_incident(Ticket& ticket, const Fleet& fleet, const LinkIncident& fault);

}  // namespace gpumend
