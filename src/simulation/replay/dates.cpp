#include "simulation/replay/dates.h"

#include <algorithm>
#include <cmath>

#include "base/named.h"
#include "base/text.h"

namespace gpumend::replay {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr auto months = words("january", "february", "march", "april", "may", "june", "july", "august", "september",
                              "october", "november", "december");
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

std::optional<Duration> midnight(std::string_view year, std::string_view month, std::string_view day) {
  if ((year.size() != 2 && year.size() != 4) || month.size() > 2 || day.size() > 2) return std::nullopt;
  const auto number = [](std::string_view text) { return to_number<unsigned>(text).value_or(0); };
  const auto time =
      make_time(static_cast<int>(number(year)) + (year.size() == 2 ? 2000 : 0), number(month), number(day), "00:00:00");
  return time && plausible(*time) ? std::optional(time->time_since_epoch()) : std::nullopt;
}

Moment calendar_day(std::string_view text) {
  const bool dotted = contains(text, ".");
  const bool dashed = contains(text, "-");
  std::vector<std::string_view> numbers;
  std::string month;
  while (!text.empty()) {
    const std::string_view word = take(text, letters);
    const auto abbreviates = [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); };
    if (const auto* named = std::ranges::find_if(months, abbreviates); named != months.end() && month.empty()) {
      month = std::to_string(named - months.begin() + 1);
    } else if (!word.empty()) {
      const bool harmless = std::ranges::count(words("t", "at", "st", "nd", "rd", "th", "utc"), word) > 0;
      if (!harmless && std::ranges::none_of(weekdays, abbreviates)) return {};
    } else if (const std::string_view number = take(text, digits); !number.empty()) {
      numbers.push_back(number);
    } else if (take(text, " ,./-").empty()) {
      return {};
    }
  }
  if (numbers.size() == 1 && numbers[0].size() == 8)
    numbers = {numbers[0].substr(0, 4), numbers[0].substr(4, 2), numbers[0].substr(6)};
  if (numbers.size() != (month.empty() ? 3 : 2)) return {};
  const auto surely = [](std::optional<Duration> day) { return Moment{day, day}; };
  if (numbers[0].size() == 4) return surely(midnight(numbers[0], month.empty() ? numbers[1] : month, numbers.back()));
  if (!month.empty()) return surely(midnight(numbers[1], month, numbers[0]));
  const bool short_year = numbers[2].size() == 2;
  if (short_year && dashed) return {};  // as often written with the year first as last
  return {.day_first = midnight(numbers[2], numbers[1], numbers[0]),
          .month_first = midnight(numbers[2], numbers[0], numbers[1]),
          .dotted = dotted,
          .short_year = short_year};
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
