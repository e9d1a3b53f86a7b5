#include "base/time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace gpumend {
namespace {

struct Unit {
  std::string_view name;
  Duration size;
};
constexpr std::array<Unit, 6> units{{{"w", 168h}, {"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// "+08:00", "+0800" or "Z".
Duration consume_zone(std::string_view& text) {
  if (consume(text, "Z") || text.size() < 5 || (text[0] != '+' && text[0] != '-')) return {};
  const std::size_t minutes_at = text[3] == ':' ? 4 : 3;
  const auto hours = to_number<unsigned>(text.substr(1, 2));
  const auto minutes = to_number<unsigned>(text.substr(minutes_at, 2));
  if (!hours || !minutes || *hours > 23 || *minutes > 59 || text.size() < minutes_at + 2) return {};
  const Duration offset = (*hours * 1h + *minutes * 1min) * (text[0] == '-' ? -1 : 1);
  text.remove_prefix(minutes_at + 2);
  return offset;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  constexpr Duration longest = 24h * 3653;
  const auto invalid = [&] {
    return fail("'{}' is not a duration; write a number and a unit, such as 30s, 5m, 2h or 7d", printable(text, 60));
  };
  std::string_view rest = trim(text);
  if (rest == "0") return Duration{};
  if (rest.empty()) return invalid();
  double total = 0;
  while (!rest.empty()) {
    const std::string digits(take_while(rest, "0123456789."));
    take_while(rest, " ");
    const auto* unit = std::ranges::find(units, take_while(rest, "abcdefghijklmnopqrstuvwxyz"), &Unit::name);
    take_while(rest, " ");
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc{} || *end != '\0' || unit == units.end()) return invalid();
    total += number * static_cast<double>(unit->size.count());
  }
  if (total > static_cast<double>(longest.count())) return fail("'{}' is longer than ten years", printable(text, 60));
  return Duration(std::llround(total));
}

std::string format_duration(Duration duration) {
  std::string out;
  for (const Unit& unit : std::span(units).subspan(1)) {
    if (duration < unit.size) continue;
    out += fmt::format("{}{}", duration / unit.size, unit.name);
    duration %= unit.size;
  }
  return out.empty() ? "0s" : out;
}

std::string format_time(Time time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> make_time(int year, unsigned month, unsigned day, std::string_view clock) {
  if (clock.size() != 8 || clock[2] != ':' || clock[5] != ':') return std::nullopt;
  const auto hours = to_number<unsigned>(clock.substr(0, 2));
  const auto minutes = to_number<unsigned>(clock.substr(3, 2));
  const auto seconds = to_number<unsigned>(clock.substr(6, 2));
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  if (!date.ok() || !hours || !minutes || !seconds || *hours > 23 || *minutes > 59 || *seconds > 60) {
    return std::nullopt;
  }
  return Time(std::chrono::sys_days(date)) + *hours * 1h + *minutes * 1min + *seconds * 1s;
}

std::optional<Time> consume_time(std::string_view& text) {
  if (text.size() < 19 || text[4] != '-' || text[7] != '-' || (text[10] != 'T' && text[10] != ' ')) return std::nullopt;
  const auto year = to_number<int>(text.substr(0, 4));
  const auto month = to_number<unsigned>(text.substr(5, 2));
  const auto day = to_number<unsigned>(text.substr(8, 2));
  if (!year || !month || !day) return std::nullopt;
  const auto whole = make_time(*year, *month, *day, text.substr(11, 8));
  if (!whole) return std::nullopt;
  text.remove_prefix(19);
  Duration fraction{};
  if (consume(text, ".") || consume(text, ",")) {
    Duration place = 100ms;
    for (const char digit : take_while(text, "0123456789")) {
      fraction += (digit - '0') * place;
      place /= 10;
    }
  }
  return *whole + fraction - consume_zone(text);
}

std::optional<Time> parse_time(std::string_view text) {
  const auto time = consume_time(text);
  return text.empty() ? time : std::nullopt;
}

}  // namespace gpumend
