#pragma once

#include <optional>

#include "controller/http/http.h"

namespace gpumend {

// The web console's own file, if that is what is asked for. They hold no data, so they need no token.
[[nodiscard]] std::optional<Response> console_file(const Request& request);

}  // namespace gpumend
