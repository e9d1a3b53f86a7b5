#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "diagnosis/assessment.h"

namespace gpumend {

// Each path is a file, a folder or "-"; none means standard input. Returns the exit code.
[[nodiscard]] int diagnose(const Catalog& catalog, const std::vector<std::string>& paths, bool json);

void print_assessment(const Catalog& catalog, const Assessment& assessment);
void print_assessment_json(const Catalog& catalog, const Assessment& assessment);

}  // namespace gpumend
