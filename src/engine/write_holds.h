#pragma once

#include "engine/fleet/fleet.h"

// Each write is checked again just before it goes out. Engine::objection_to is defined beside this.
namespace gpumend {

// Gives each write of the step its guard.
void guard_writes(const Fleet& fleet, Step& step, Time now);

}  // namespace gpumend
