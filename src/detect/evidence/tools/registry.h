#pragma once

#include <string_view>
#include <vector>

#include "detect/evidence/tools/tool.h"

// The list of the tools whose text output can be read. A new tool is a file in this folder and an entry here.
namespace gpumend {

[[nodiscard]] const std::vector<ToolKind>& tool_kinds();

// The first tool whose reader would begin at this line, or null.
[[nodiscard]] const ToolKind* tool_starting_at(const Catalog& catalog, std::string_view line);

}  // namespace gpumend
