#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpumend {

struct HistoryEntry;

// Wrong arguments or configuration. It is also the Nagios code for "unknown".
constexpr int exit_usage = 3;
// The controller refused, or could not be reached.
constexpr int exit_refused = 1;

// Prints the error as "PROGRAM: ...", and returns `code`.
int complain(const Error& error, int code);

void print_wrapped(std::string_view label, std::string_view text);

// Formats the entry as one line.
[[nodiscard]] std::string describe(const HistoryEntry& entry);

// Columns as wide as their contents; the first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace gpumend
