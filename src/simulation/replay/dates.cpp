#include "simulation/replay/dates.h"

// Months have their English names, whatever the locale is.
#define ONLY_C_LOCALE 1
#include <date/date.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "base/named.h"
#include "base/text.h"

namespace gpumend::replay {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr auto weekdays = words("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday");

std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// With a decimal point or a decimal comma.
std::optional<double> plain_number(std::string_view text) {
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
  if (error != std::errc{} || *end != '\0' || std::isnan(value) || value < 0 || value >= 1e15) return std::nullopt;
  return value;
}

// "1,440" is a thousand times more in English than in German.
Result<> check_comma(std::string_view text) {
  const std::string_view whole = take(text, digits);
  if (whole.empty() || whole.size() > 3 || whole.front() == '0' || !consume(text, ",") || text.size() != 3 ||
      text.find_first_not_of(digits) != std::string_view::npos)
    return {};
  return fail("'{0},{1}' could mean {0}{1} or {0}.{1}; write the one that you mean", whole, text);
}

// "20260310100000" and "20260310t100000z" get their separators. Counts since 1970 begin with 20 only from 2033 on.
std::string spelt_out(const std::string& text) {
  std::string_view rest = text;
  std::string all(take(rest, digits));
  if (all.size() == 8 && consume(rest, "t")) all += take(rest, digits);
  if (!all.starts_with("20") || (all.size() != 10 && all.size() != 12 && all.size() != 14) || rest.starts_with(':'))
    return text;
  all.resize(14, '0');
  return fmt::format("{} {}:{}:{}{}", all.substr(0, 8), all.substr(8, 2), all.substr(10, 2), all.substr(12), rest);
}

std::optional<Duration> times(double number, Duration unit) {
  const auto product = number * unit;
  return product < 1000 * 365 * 24h ? std::optional(std::chrono::round<Duration>(product)) : std::nullopt;
}

// "H:MM", "H:MM:SS" or "H:MM:SS.fff", off the front.
std::optional<Duration> take_clock(std::string_view& text) {
  const auto hours = to_number<std::uint16_t>(take(text, digits));
  const auto minutes = consume(text, ":") ? to_number<std::uint16_t>(take(text, digits)) : std::nullopt;
  const auto seconds = consume(text, ":") ? plain_number(take(text, "0123456789.,")) : 0;
  if (!hours || !minutes || !seconds || *minutes > 59 || *seconds >= 61) return std::nullopt;
  return *hours * 1h + *minutes * 1min + std::chrono::round<Duration>(*seconds * 1s);
}

// Removes the time of day, with its zone, from `text`.
std::optional<Duration> cut_time_of_day(std::string& text) {
  const auto colon = text.find(':');
  if (colon == std::string::npos) return Duration{};
  const std::size_t start = colon == 0 ? 0 : text.find_last_not_of(digits, colon - 1) + 1;
  std::string_view rest = std::string_view(text).substr(start);
  std::optional<Duration> clock = take_clock(rest);
  if (!clock || *clock > 24h) return std::nullopt;
  take(rest, " ");
  const bool morning = consume(rest, "am") || consume(rest, "a.m.");
  if (morning || consume(rest, "pm") || consume(rest, "p.m.")) {
    if (*clock < 1h || *clock >= 13h) return std::nullopt;
    *clock = *clock % 12h + (morning ? 0h : 12h);
  }
  take(rest, " ");
  std::ignore = consume(rest, "utc") || consume(rest, "gmt") || consume(rest, "z");
  if (const int sign = consume(rest, "+") ? 1 : consume(rest, "-") ? -1 : 0; sign != 0) {
    std::string zone(take(rest, "0123456789:"));
    std::erase(zone, ':');
    const int number = to_number<std::uint16_t>(zone).value_or(9999) * (zone.size() <= 2 ? 100 : 1);
    if (number > 1400 || number % 100 > 59) return std::nullopt;
    *clock -= sign * (number / 100 * 1h + number % 100 * 1min);
  }
  text = text.substr(0, start) + " " + std::string(rest);
  return clock;
}

// A way to write a day, for `date::from_stream`, with a slash between its parts.
struct DayFormat {
  const char* format;
  const char* month_first = nullptr;  // the other reading, if the format does not show which part is the month
  bool short_year = false;
};

constexpr std::array day_formats{
    DayFormat{"%Y/%m/%d"},
    DayFormat{"%Y/%b/%d"},
    DayFormat{"%d/%b/%Y"},
    DayFormat{"%b/%d/%Y"},
    DayFormat{"%d/%m/%Y", "%m/%d/%Y"},
    DayFormat{"%d/%b/%y", nullptr, true},
    DayFormat{"%b/%d/%y", nullptr, true},
    DayFormat{"%d/%m/%y", "%m/%d/%y", true},
};

// The year, the month and the day in their written order, without separators, weekdays and words such as "at".
std::vector<std::string> parts_of_day(std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    if (const std::string_view word = take(text, letters); !word.empty()) {
      const auto abbreviates = [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); };
      const bool filler = std::ranges::count(words("t", "at", "st", "nd", "rd", "th", "utc"), word) > 0;
      if (!filler && std::ranges::none_of(weekdays, abbreviates)) parts.emplace_back(word == "sept" ? "sep" : word);
    } else if (const std::string_view number = take(text, digits); number.size() == 8) {
      for (const std::string_view part : {number.substr(0, 4), number.substr(4, 2), number.substr(6)})
        parts.emplace_back(part);
    } else if (!number.empty()) {
      parts.emplace_back(number);
    } else if (take(text, " ,./-").empty()) {
      return {};
    }
  }
  return parts;
}

std::optional<Duration> read_midnight(const std::string& text, const char* format) {
  std::istringstream in(text);
  date::year_month_day day{};
  if (!date::from_stream(in, format, day) || in.peek() != std::istringstream::traits_type::eof()) return std::nullopt;
  const Time time = date::sys_days(day);
  return plausible(time) ? std::optional(time.time_since_epoch()) : std::nullopt;
}

Moment calendar_day(std::string_view text) {
  const std::vector<std::string> parts = parts_of_day(text);
  if (parts.size() != 3) return {};
  const std::string slashed = join(parts, "/");
  for (const DayFormat& each : day_formats) {
    if (each.short_year && parts.back().size() != 2) continue;
    const auto day_first = read_midnight(slashed, each.format);
    if (each.month_first == nullptr) {
      if (day_first) return {day_first, day_first};
      continue;
    }
    // "26-03-10" is written as often with the year first as with the year last.
    if (each.short_year && contains(text, "-")) continue;
    const auto month_first = read_midnight(slashed, each.month_first);
    if (day_first || month_first)
      return {.day_first = day_first,
              .month_first = month_first,
              .dotted = contains(text, "."),
              .short_year = each.short_year};
  }
  return {};
}

Moment numbered(double number, std::optional<Duration> unit) {
  constexpr Duration thirty_years = 30 * 365 * 24h;
  constexpr double spreadsheet_day_of_1970 = 25569;
  if (!unit && number >= spreadsheet_day_of_1970 && number < 1e5) number -= spreadsheet_day_of_1970;
  if (!unit && number >= 1e5 && number < 1e8) return {};
  const auto time = times(number, unit.value_or(number >= 1e11 ? 1ms : number >= 1e8 ? 1s : Duration(24h)));
  return {time, time, time < thirty_years};
}

}  // namespace

Result<Moment> parse_moment(std::string_view text, std::optional<Duration> unit) {
  if (const auto clear = check_comma(text); !clear) return failure(clear);
  Moment moment;
  std::string rest = unit ? lower(text) : spelt_out(lower(text));
  if (const auto number = plain_number(rest)) moment = numbered(*number, unit);
  if (!moment.day_first) {
    if (const auto clock = cut_time_of_day(rest)) {
      moment = calendar_day(rest);
      if (moment.day_first) *moment.day_first += *clock;
      if (moment.month_first) *moment.month_first += *clock;
    }
  }
  if (moment.day_first || moment.month_first) return moment;
  return fail("'{}' is not a time; write it as 2026-03-10T14:02:11Z", printable(text, 60));
}

Result<Duration> parse_length(std::string_view text, std::optional<Duration> unit) {
  if (const auto clear = check_comma(text); !clear) return failure(clear);
  if (const auto number = plain_number(text); number > 0) {
    if (!unit) return fail("'{}' has no unit; write it as 90m or 1.5h, or head the column 'hours'", text);
    if (const auto length = times(number.value_or(0), *unit)) return *length;
  } else if (number) {
    return Duration{};
  }
  std::string_view rest = text;
  if (const auto clock = take_clock(rest); clock && rest.empty()) return *clock;
  return parse_duration(lower(text));
}

}  // namespace gpumend::replay
