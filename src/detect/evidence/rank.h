#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"

namespace gpumend {

constexpr unsigned max_rank = 1U << 20U;

// The number in `text`, if it could be the rank of a process in a job.
[[nodiscard]] inline std::optional<unsigned> to_rank(std::string_view text) {
  const auto number = to_number<unsigned>(text);
  return number < max_rank ? number : std::nullopt;
}

}  // namespace gpumend
