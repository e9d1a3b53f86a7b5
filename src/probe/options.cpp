#include "probe/options.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace gpumend::probe {
namespace {

constexpr std::array all_tests{"gpu-compute", "gpu-memory", "gpu-transfer", "gpu-peers", "gpu-all-reduce",
                               "cpu",         "memory",     "storage",      "loopback"};

double number(const std::string& option, const std::string& text, int most) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size() && value > 0 && value <= most) return value;
  throw std::invalid_argument(option + " takes a number above 0 and up to " + std::to_string(most));
}

}  // namespace

Options parse_options(std::span<char*> arguments) {
  constexpr int week = 7 * 86400;
  Options options;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const std::string name = word.substr(0, word.find('='));
    const auto value = [&]() -> std::string {
      if (name != word) return word.substr(name.size() + 1);
      if (++i == arguments.size()) throw std::invalid_argument(name + " needs a value");
      return arguments[i];
    };
    if (word == "--json") {
      options.json = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (name == "--seconds") {
      options.effort.seconds = number(name, value(), week);
    } else if (name == "--timeout") {
      options.timeout = number(name, value(), 10 * week);
    } else if (name == "--memory") {
      options.effort.memory_share = number(name, value(), 95) / 100;
    } else if (name == "--storage") {
      options.folders.push_back(value());
    } else if (std::ranges::count(all_tests, word) > 0) {
      options.tests.push_back(word);
    } else {
      throw std::invalid_argument("argument " + std::to_string(i) + " is neither a test nor an option; see --help");
    }
  }
  const bool storage = std::ranges::count(options.tests, "storage") > 0;
  if (storage && options.folders.empty()) throw std::invalid_argument("the storage test needs --storage DIR");
  if (options.tests.empty()) {
    options.tests.assign(all_tests.begin(), all_tests.end());
  } else if (!storage && !options.folders.empty()) {
    options.tests.emplace_back("storage");
  }
  // Checking takes time too, and so does going through terabytes of memory.
  if (options.timeout == 0) options.timeout = 300 + (5 * options.effort.seconds) + (7200 * options.effort.memory_share);
  return options;
}

const char* usage() {
  return R"(Tests this node's hardware under load. Run it on an idle node.

usage: gpumend-probe [OPTION]... [TEST]...

Tests; by default all:
  gpu-compute gpu-memory gpu-transfer gpu-peers gpu-all-reduce cpu memory storage loopback

Options:
  --seconds N       Of load, for each test [3]
  --memory PERCENT  Of the free memory, for the memory tests [10]
  --storage DIR     Where the storage test writes; may be repeated
  --timeout N       Seconds after which a test is given up, with all that follow it
  --json            Print JSON, whose speeds 'gpumend diagnose' judges

Exits with 0 if all passed, 2 if any failed, and 3 if any could not run or none applied.
)";
}

}  // namespace gpumend::probe
