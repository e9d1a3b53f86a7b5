#pragma once

#include <span>

namespace gpumend {

// Runs `gpumend-agent hook` with the arguments after "hook". It parses them itself, since it has only milliseconds.
[[nodiscard]] int run_hook(std::span<char*> arguments);

}  // namespace gpumend
