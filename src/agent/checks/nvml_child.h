#pragma once

#include <string>

namespace gpumend {

// The exit codes of `print_gpus`, beside 0.
constexpr int exit_no_nvml = 4;
constexpr int exit_nvml_failed = 5;

// Loads NVML and prints what it says of each GPU, a line at a time, in words that the readers of nvidia-smi know.
// On a sick GPU a call never returns, so this is for a child process with a deadline.
[[nodiscard]] int print_gpus(const std::string& library);

}  // namespace gpumend
