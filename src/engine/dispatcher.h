#pragma once

#include "engine/event.h"
#include "engine/fleet/fleet.h"
#include "engine/fleet/outputs.h"
#include "engine/refusal.h"

namespace gpumend {

// Gives the event to the parts of the fleet that it concerns, and then does the work that has followed from it on other
// nodes. An event that is refused has changed nothing.
[[nodiscard]] Reply dispatch(const Event& event, Fleet& fleet, Outputs& outputs);

}  // namespace gpumend
