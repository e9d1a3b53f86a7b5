#pragma once

#include "simulation/replay/study.h"

// Internal to the planning of a study.
namespace gpumend::replay {

// Only these rows of an inventory are replayed.
[[nodiscard]] inline bool runs_jobs(const Placement& place) { return !place.spare && place.gpus > 0; }

// What was assumed, and what was asked for but can have no effect.
[[nodiscard]] std::vector<std::string> remarks_on(const Request& request, const Study& study);

}  // namespace gpumend::replay
