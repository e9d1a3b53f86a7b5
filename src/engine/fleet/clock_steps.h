#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// Moves every wait and deadline along with a clock that was set, so that each still ends after the time that was meant
// to pass. Maintenance windows are booked by the calendar, and stay where they are. So does the history.
// If the step is not certain, only the waits that protect a job or a repair are moved. All else goes by the calendar,
// so that the time at which something happened stays true, and no permission or mute lasts longer on a guess.
// A new member of the engine's state that holds a time belongs here too.
void follow_clock(Fleet& fleet, Step& step, const event::ClockStepped& event, Time now);

}  // namespace gpumend
