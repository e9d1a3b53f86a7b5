#pragma once

#include "detect/evidence/tools/tool.h"

namespace gpumend {

constexpr std::string_view nvidia_smi = "nvidia-smi";

// nvidia-smi names one value in three ways, for -q, XML and CSV. `section` and `key` are squeezed. Returns whether
// the key is one that matters.
bool take_nvidia_field(Reading& gpu, std::string_view section, std::string_view key, std::string_view value,
                       const Line& line, Recorder& recorder);

// `bits` is NVML's mask of the reasons for which the GPU lowers its clocks.
void take_throttle_reasons(Reading& gpu, std::uint64_t bits, const Line& line, const Recorder& recorder);

// The section that a heading opens. Older drivers split each set of ECC counters once more.
[[nodiscard]] std::string enter_section(std::string_view outer, const std::string& heading);

void note_gpus_attached(std::string_view count, const Line& line, Recorder& recorder);

}  // namespace gpumend
