#include "base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpumend {
namespace {

struct Character {
  char32_t value = 0;
  std::size_t size = 0;  // 0 for bytes that are not UTF-8
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  constexpr std::size_t longest = 4;
  const std::string_view start = text.substr(0, longest);
  if (utf8::find_invalid(start) == 0) return {};
  const auto* end = start.begin();
  const char32_t value = utf8::unchecked::next(end);
  return {value, static_cast<std::size_t>(end - start.begin())};
}

bool steers_a_terminal(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string wrapped(std::string_view label, std::string_view text) {
  constexpr std::size_t width = 100;
  std::string out;
  std::string line(label);
  const auto end_line = [&] { out += std::exchange(line, std::string(label.size(), ' ')) + "\n"; };
  for (const std::string_view paragraph : split(text, '\n')) {
    const std::string safe = printable(paragraph, 4000);
    for (const std::string_view word : split(safe, ' ')) {
      if (line.size() > label.size() && line.size() + 1 + word.size() > width) end_line();
      if (line.size() > label.size()) line += ' ';
      line += word;
    }
    end_line();
  }
  return out;
}

std::optional<double> leading_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> found;
  while (!(text = trim(text)).empty()) {
    found.push_back(text.substr(0, text.find_first_of(" \t")));
    text.remove_prefix(found.back().size());
  }
  return found;
}

std::string squeezed(std::string_view text) {
  std::string out = lower(text);
  std::erase_if(out, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return out;
}

std::string format_ranges(std::span<const unsigned> numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ", ");
}

bool is_unit_name(std::string_view text) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("@._:-", {&c, 1});
  };
  return !text.empty() && text.front() != '-' && std::ranges::all_of(text, plain);
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

std::string printable(std::string_view text, std::size_t limit) {
  constexpr std::string_view ellipsis = "...";
  std::string out;
  std::size_t cut = 0;  // the last boundary that leaves room for the ellipsis
  while (!text.empty()) {
    const Character c = first_character(text);
    if (c.value == '\t' || c.value == '\n' || c.value == '\r') {
      out += ' ';
    } else if (c.size == 0 || steers_a_terminal(c.value)) {
      out += '?';
    } else {
      out += text.substr(0, c.size);
    }
    text.remove_prefix(std::max<std::size_t>(c.size, 1));
    if (out.size() > limit) return out.substr(0, cut).append(ellipsis);
    if (out.size() + ellipsis.size() <= limit) cut = out.size();
  }
  return out;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span(names).first(most), ", "), names.size() - most);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> choices) {
  const std::string typed = lower(word.substr(0, 100));
  std::optional<std::string_view> best;
  std::size_t best_distance = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string_view choice : choices) {
    std::size_t distance = edit_distance(typed, choice);
    if (typed.size() > 2 && (contains(choice, typed) || contains(typed, choice))) {
      distance = std::min<std::size_t>(distance, 2);
    }
    if (distance < best_distance) {
      best = choice;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> choices) {
  if (const auto near = nearest(word, choices)) return fmt::format("did you mean '{}'?", *near);
  return fmt::format("expected one of: {}", fmt::join(choices, ", "));
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  std::optional<std::pair<std::string_view, std::string_view>> retry;  // just after the last star
  while (!text.empty()) {
    if (consume(pattern, "*")) {
      retry = {pattern, text};
    } else if (!pattern.empty() && (pattern.front() == '?' || pattern.front() == text.front())) {
      pattern.remove_prefix(1);
      text.remove_prefix(1);
    } else if (retry) {
      retry->second.remove_prefix(1);
      pattern = retry->first;
      text = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

std::optional<std::uint64_t> to_unsigned(std::string_view text) {
  const int base = consume(text, "0x") ? 16 : 10;
  return to_number<std::uint64_t>(text, base);
}

Result<std::uint64_t> parse_size(std::string_view text) {
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = to_number<std::uint32_t>(text.substr(0, digits));
  const std::string unit = lower(trim(text.substr(digits)));
  unsigned shift = 0;
  for (const std::string prefix : {"", "k", "m", "g"}) {
    if (number && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib"))
      return std::uint64_t{*number} << shift;
    shift += 10;
  }
  return fail("'{}' is not a size such as 16MiB", printable(text, 60));
}

std::string format_size(std::uint64_t bytes) {
  for (const auto& [shift, unit] : {std::pair{30U, "GiB"}, {20U, "MiB"}, {10U, "KiB"}}) {
    if (bytes >> shift > 0) return fmt::format("{:.4g} {}", static_cast<double>(bytes) / (1U << shift), unit);
  }
  return fmt::format("{} B", bytes);
}

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return static_cast<unsigned char>(c) < ' '; });
}

std::string_view value_in(std::string_view table, std::string_view key) {
  for (std::string_view line : split(table, '\n')) {
    if (consume(line, key) && consume(line, ":")) return trim(line);
  }
  return "";
}

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
    out += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

std::string printable_lines(std::string_view text, std::size_t limit) {
  std::string out;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) out += printable(line, limit / 2) + "\n";
  if (out.size() > limit) out.erase(0, out.find('\n', out.size() - limit - 1) + 1);
  return out;
}

Result<std::string> parse_fingerprint(std::string_view text) {
  const std::string all = lower(text.substr(text.find('=') + 1));
  std::string_view rest = trim(all);
  consume(rest, "sha256:");
  std::string digits(rest);
  std::erase_if(digits, [](char c) { return c == ':' || c == ' '; });
  if (digits.size() == 64 && digits.find_first_not_of("0123456789abcdef") == std::string::npos) return digits;
  return fail("expected the 64 hexadecimal digits of a certificate's SHA-256 fingerprint");
}

}  // namespace gpumend
