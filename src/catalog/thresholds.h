#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/component.h"

namespace gpumend {

class Catalog;
namespace yaml {
class Value;
}

// A limit on a value. With `within`, it limits how far a counter may rise in that time.
struct Limit {
  double more_than = 0;
  std::optional<Duration> within;
  std::string signature;
  std::optional<double> saturates;  // the counter sticks here
};

// How long a check must see a condition before it is a fault, and how long it must be absent before it clears.
struct Persistence {
  Duration after{};
  Duration clears{};
  bool starts_late = false;  // it is normal while the node starts up
};

struct Test {
  std::vector<std::string> run;  // empty for the probe's test of this name
  std::vector<ComponentKind> covers;
  bool by_exit_code = false;  // judge it by its exit code, not by its output
  Duration timeout = 1h;
};

struct Suite {
  std::vector<std::string> tests;
  std::uint64_t rounds = 1;
  Duration load = 3s;  // for each of the probe's tests
  double memory = 10;  // per cent of what is free
};

constexpr std::string_view quick_suite = "quick";

// The limits and tests that a node must pass, whether it is new, in service or repaired.
struct Thresholds {
  std::map<std::string, Limit, std::less<>> limits;
  std::map<std::string, Persistence, std::less<>> conditions;  // by signature
  std::map<std::string, Test, std::less<>> tests;
  std::map<std::string, Suite, std::less<>> suites;
};

// Applies the keys `limits`, `conditions`, `suites` and `tests` of `top`. A site can change limits, but add none,
// and each test that it adds needs a command.
enum class ThresholdsSource : bool { catalog, site };
void read_thresholds(const yaml::Value& top, const Catalog& catalog, ThresholdsSource source, Thresholds& thresholds);

}  // namespace gpumend
