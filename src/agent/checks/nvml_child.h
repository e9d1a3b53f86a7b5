#pragma once

#include <string>

namespace gpumend {

// The exit codes of `print_gpus`, beside 0.
constexpr int exit_no_nvml = 4;
constexpr int exit_nvml_failed = 5;

// Loads NVML and prints what it says as JSON, one object to a line. On a sick GPU a call never returns, so run this in
// a child process with a deadline. Each line is flushed, so the parent sees how far it got. nvml_output.h reads them.
//
//   {"gpus": 8, "driver": "580.95.05"}                          or {"error": "version-mismatch"}
//   {"gpu": 0, "pci": "0000:19:00.0"}                           or {"gpu": 0, "error": "lost"}
//   {"gpu": 0, "field": "model", "value": "NVIDIA H100"}
//   {"gpu": 0, "field": "nvlink_active", "link": 5, "value": 1}
//   {"gpu": 0, "field": "temperature", "error": "unknown"}      or "lost", "reset-required" or "unavailable"
//   {"gpu": 0, "done": true}
[[nodiscard]] int print_gpus(const std::string& library);

}  // namespace gpumend
