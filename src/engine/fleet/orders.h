#pragma once

#include "engine/fleet/fleet.h"

// People's orders that place or lift a hold. Each checks its scope or signature, changes Holds, and writes the history.
namespace gpumend {

[[nodiscard]] Reply mute(Fleet& fleet, Outputs& out, const event::MuteSignature& event);
[[nodiscard]] Reply suspend(Fleet& fleet, Outputs& out, const event::Suspend& event);
[[nodiscard]] Reply resume(Fleet& fleet, Outputs& out, const event::Resume& event);

}  // namespace gpumend
