#pragma once

#include <span>

namespace gpumend {

// `gpumend-agent hook`, given the words after that. It reads them itself, since it has only milliseconds.
[[nodiscard]] int run_hook(std::span<char*> arguments);

}  // namespace gpumend
