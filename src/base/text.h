#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpumend {

struct TextFile {
  std::string name;
  std::string text;
};

// Valid UTF-8 of at most `limit` bytes on one line, with no control or text-direction characters. Every
// text from outside passes through here before it is stored or shown.
[[nodiscard]] std::string printable(std::string_view text, std::size_t limit = 1000);

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// "a, b, c and 5 more"
[[nodiscard]] std::string some_of(const std::vector<std::string>& names, std::size_t most = 10);

// Lines of at most 100 columns, broken at spaces. `label` opens the first, and the rest are indented as far.
[[nodiscard]] std::string wrapped(std::string_view label, std::string_view text);

// "1 job", "2 jobs".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

// Whether it can name a systemd unit, and is neither an option nor a shell's syntax.
[[nodiscard]] bool is_unit_name(std::string_view text);

[[nodiscard]] bool is_utf8(std::string_view text);

// Insertions, deletions, substitutions and swaps of neighbours.
[[nodiscard]] std::size_t edit_distance(std::string_view a, std::string_view b);

// The choice that `word` most plausibly misspells.
[[nodiscard]] std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> choices);

// "did you mean 'x'?" where one choice is near, or else the list of choices.
[[nodiscard]] std::string suggestion(std::string_view word, std::span<const std::string_view> choices);

// `pattern` may hold * for any text and ? for one character.
[[nodiscard]] bool matches_glob(std::string_view pattern, std::string_view text);

// Removes `prefix` from the front of `text`, if it is there.
[[gnu::always_inline]] inline bool consume(std::string_view& text, std::string_view prefix) {
  // Unlike `starts_with`, a comparison of a length that the compiler knows needs no call.
  if (text.size() < prefix.size() ||
      std::char_traits<char>::compare(std::to_address(text.begin()), std::to_address(prefix.begin()), prefix.size()) !=
          0)
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The whole of `text` as a number that fits T.
template <class T>
[[nodiscard, gnu::always_inline]] inline std::optional<T> to_number(std::string_view text, int base = 10) {
  T value{};
  const char* const first = std::to_address(text.begin());
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(first, last, value, base);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

// The finite number that `text` starts with, as in "117.46 W".
[[nodiscard]] std::optional<double> leading_number(std::string_view text);

// The runs of characters other than spaces and tabs.
[[nodiscard]] std::vector<std::string_view> split_words(std::string_view text);

// Letters and digits alone, in lower case: "HW Slowdown" and "hw_slowdown" become one word.
[[nodiscard]] std::string squeezed(std::string_view text);

// "0-7, 12", of numbers in rising order.
[[nodiscard]] std::string format_ranges(std::span<const unsigned> numbers);

// "8 B", "16 MiB" or "2G". K, M and G count in 1024s, as they do for nccl-tests.
[[nodiscard]] Result<std::uint64_t> parse_size(std::string_view text);
[[nodiscard]] std::string format_size(std::uint64_t bytes);

// Whether it has no character below the space.
[[nodiscard]] bool is_one_line(std::string_view text);

// What follows on the first line that starts with "KEY:"; empty if none does.
[[nodiscard]] std::string_view value_in(std::string_view table, std::string_view key);

// For one part of a URL.
[[nodiscard]] std::string percent_encoded(std::string_view text);

// The last `limit` bytes at most, with each line made printable.
[[nodiscard]] std::string printable_lines(std::string_view text, std::size_t limit);

// The 64 digits of a SHA-256 fingerprint, from any way that openssl or a browser writes it.
[[nodiscard]] Result<std::string> parse_fingerprint(std::string_view text);

// Decimal, or hexadecimal after "0x".
[[nodiscard]] std::optional<std::uint64_t> to_unsigned(std::string_view text);

}  // namespace gpumend
