#pragma once

#include <optional>
#include <string_view>

#include "detect/evidence/recorder.h"

namespace gpumend {

constexpr std::string_view nvml_source = "NVML";

// Records the JSON lines that `print_gpus` wrote as readings and signals. Any other line is passed over, since
// NVIDIA's library may print too. If the output stops in the middle of a GPU, returns that GPU's address.
std::optional<PciAddress> read_nvml_output(std::string_view output, Recorder& recorder);

}  // namespace gpumend
