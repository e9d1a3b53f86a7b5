#pragma once

#include <span>
#include <string_view>

#include "store/database.h"

namespace gpumend {

struct Migration {
  std::string_view both;
  std::string_view sqlite;
  std::string_view postgres;
};

// Entry N takes a store from format N to N + 1. A released entry never changes.
[[nodiscard]] std::span<const Migration> migrations();

// An error for a store of a newer format, or of another program.
[[nodiscard]] Result<std::size_t> known_format(Database& database, std::span<const Migration> steps);

// Brings the store to the newest format, each step whole or not at all. What is not known is refused untouched.
[[nodiscard]] Result<> migrate(Database& database, std::span<const Migration> steps);

}  // namespace gpumend
