#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "probe/patterns.h"

// Each starts its work on the current GPU's default stream. Those with a `total` add to it.
namespace gpumend::probe::cuda {

void start_fill(std::uint32_t* words, std::size_t count, Fill fill);
// The high halves of the words, which for floats are bfloat16.
void start_fill_halves(std::uint16_t* halves, std::size_t count, Fill fill);
void start_count_wrong(const std::uint32_t* words, std::size_t count, Fill fill, unsigned long long* total);
void start_checksum(const std::uint32_t* words, std::size_t count, unsigned long long* total);

// Throws DeviceError unless it is a success.
void check(cudaError_t status, const char* what);

}  // namespace gpumend::probe::cuda
