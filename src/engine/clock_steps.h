#pragma once

#include "engine/fleet.h"

// Internal to the engine.
namespace gpumend {

// Moves every wait and deadline along with a clock that was set, so that each still ends after the time that was meant
// to pass. Maintenance windows are booked by the calendar, and stay where they are. So does the history.
// A new member of the engine's state that holds a time belongs here too.
void follow_clock(Fleet& fleet, Step& step, Duration by, Time now);

}  // namespace gpumend
