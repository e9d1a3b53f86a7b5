#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpumend {

// One line of an input, without its line end. It does not own its text.
struct Line {
  std::string_view text;
  std::uint64_t number = 0;  // as `grep -n` counts
};

// A copy of a line, kept to be shown as evidence later.
struct Quote {
  Quote() = default;
  explicit Quote(const Line& line) : text(line.text.substr(0, 1000)), number(line.number) {}
  [[nodiscard]] Line line() const { return {text, number}; }

  std::string text;
  std::uint64_t number = 0;
};

// Whether the line is a progress bar that redraws the line before it, after a carriage return. Such updates share one
// number. Line 1 is an exception, because every line has that number in a file that has only carriage returns.
[[nodiscard]] inline bool redraws(const Line& line, std::uint64_t number_before) {
  return line.number == number_before && line.number > 1;
}

}  // namespace gpumend
