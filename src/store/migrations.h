#pragma once

#include <span>
#include <string_view>

#include "store/sqlite.h"

namespace gpumend {

// Entry N takes a store from format N to N + 1. A released entry never changes.
[[nodiscard]] std::span<const std::string_view> migrations();

// Brings the store to the newest format, each step whole or not at all. A store of a newer format, or of
// another program, is refused untouched.
[[nodiscard]] Result<> migrate(Sqlite& database, std::span<const std::string_view> steps);

}  // namespace gpumend
