#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

// Times and lengths of time as people and spreadsheets write them.
namespace gpumend::replay {

// Since 1970, or since the trace began. The two readings differ for "3/4/2026".
struct Moment {
  std::optional<Duration> day_first;
  std::optional<Duration> month_first;
  bool relative = false;
  bool dotted = false;      // "3.4.2026", which by custom has the day first
  bool short_year = false;  // "3/4/26", whose year is taken to come last
};

// A bare number is of `unit`s. With none, its size tells: days since the trace began, a spreadsheet's day number, or
// seconds or milliseconds since 1970. A time with no zone is in UTC.
[[nodiscard]] Result<Moment> parse_moment(std::string_view text, std::optional<Duration> unit);

// "90m", "1:30", or a number of `unit`s.
[[nodiscard]] Result<Duration> parse_length(std::string_view text, std::optional<Duration> unit);

}  // namespace gpumend::replay
