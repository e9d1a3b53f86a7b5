#pragma once

#include <functional>
#include <string>
#include <vector>

// What happens to text on its way to gpumend. tests/e2e/test_prefixes.py runs the real programs.
namespace gpumend {

struct Disguise {
  std::string name;
  std::function<std::string(const std::string& text)> apply;
  std::string host;  // that it puts before the lines, if any
};

// Those that gpumend knows, and that must change no answer.
std::vector<Disguise> known_disguises();
// Wrapped lines and prefixes that it does not know, after which it may say that it cannot tell.
std::vector<Disguise> damaging_disguises();
// As fold, fold -s and a mail program wrap.
std::vector<Disguise> wraps_at(std::initializer_list<std::size_t> widths);

// `form` has {0} for the line, and {1} for its number.
std::string with_each_line(const std::string& text, const std::string& form);

}  // namespace gpumend
