#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace gpumend {

// One for each parser. It takes any bytes, and throws if a promise about them is broken. libFuzzer runs them
// through scripts/fuzz, and the unit tests run them on seeded damage to the samples.
using FuzzTarget = std::function<void(std::string_view)>;
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace gpumend
