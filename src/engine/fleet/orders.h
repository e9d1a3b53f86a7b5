#pragma once

#include "engine/node/node_step.h"

// Internal to the engine: operators' commands that concern more than one node.
namespace gpumend {

[[nodiscard]] Reply mute(Fleet& fleet, Step& step, const event::MuteSignature& event, Time now);
[[nodiscard]] Reply suspend(Fleet& fleet, Step& step, const event::Suspend& event, Time now);
[[nodiscard]] Reply resume(Fleet& fleet, Step& step, const event::Resume& event, Time now);
[[nodiscard]] Reply close(Fleet& fleet, const event::CloseBreaker& event, Time now);

}  // namespace gpumend
