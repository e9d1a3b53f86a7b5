#pragma once

#include "controller/api/route.h"
#include "controller/api/submission_reader.h"

namespace gpumend {

constexpr std::string_view evidence_path = "/api/v1/evidence";
constexpr std::string_view diagnose_path = "/api/v1/diagnose";

// For calls whose evidence has been read.
[[nodiscard]] std::vector<Route> evidence_routes();

}  // namespace gpumend
