#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpumend {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

using namespace std::chrono_literals;

// "500ms", "90s", "1h30m", "1.5h", "7d", "2w" or "0". At most ten years.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
[[nodiscard]] std::string format_duration(Duration duration);

[[nodiscard]] constexpr bool plausible(Time time) {
  return time >= std::chrono::sys_days(1900y / 1 / 1) && time < std::chrono::sys_days(9000y / 1 / 1);
}

// RFC 3339 in UTC: "2026-03-10T14:02:11.000Z".
[[nodiscard]] std::string format_time(Time time);

// Reads "YYYY-MM-DDThh:mm:ss" with an optional fraction and zone from the front of `text`, and removes it.
// A space may stand for the T. No zone means UTC.
[[nodiscard]] std::optional<Time> consume_time(std::string_view& text);
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);

// A calendar date and "hh:mm:ss" as a time, if both exist.
[[nodiscard]] std::optional<Time> make_time(int year, unsigned month, unsigned day, std::string_view clock);

}  // namespace gpumend
