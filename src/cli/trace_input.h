#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/text.h"
#include "base/time.h"

// Reads the arguments that `gpumend replay` and `gpumend risk` both take.
namespace gpumend {

// The path "-" means standard input.
[[nodiscard]] Result<TextFile> load_trace(const std::string& path);
// Returns no duration if `text` is empty, which means that the option was not given.
[[nodiscard]] Result<std::optional<Duration>> positive_duration(std::string_view option, const std::string& text);

}  // namespace gpumend
