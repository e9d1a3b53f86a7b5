#pragma once

#include "engine/fleet/fleet.h"
#include "engine/fleet/outputs.h"

namespace gpumend {

// The end of every step: cordons the neighbours that repairs have asked for, admits queued nodes where there is now
// room, brings hosts' tickets up to date, and lights the locators of machines that have a ticket.
void do_follow_ups(Fleet& fleet, Outputs& outputs);

}  // namespace gpumend
