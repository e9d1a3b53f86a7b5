#pragma once

#include <span>
#include <string>

#include "controller/api/route.h"

namespace gpumend {

// The OpenAPI 3.1 document that describes these routes. docs/openapi.json is a copy of it for all of the API's.
[[nodiscard]] std::string openapi_document(std::span<const Route> routes);

}  // namespace gpumend
