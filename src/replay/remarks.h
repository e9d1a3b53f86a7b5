#pragma once

#include "replay/study.h"

// Internal to the planning of a study.
namespace gpumend::replay {

// What was assumed, and what was asked for but can have no effect.
[[nodiscard]] std::vector<std::string> remarks_on(const Request& request, const Study& study);

}  // namespace gpumend::replay
