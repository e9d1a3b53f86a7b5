#include "probe/cuda/kernels.h"

namespace gpumend::probe::cuda {
namespace {

constexpr unsigned blocks = 2048;
constexpr unsigned threads = 256;

template <class Work>
__device__ void for_each_index(std::size_t count, Work work) {
#pragma unroll 4
  for (std::size_t i = (std::size_t{blockIdx.x} * threads) + threadIdx.x; i < count; i += std::size_t{blocks} * threads)
    work(i);
}

__device__ void add_up(unsigned long long part, unsigned long long* total) {
  for (int distance = 16; distance > 0; distance /= 2) part += __shfl_down_sync(~0U, part, distance);
  if (threadIdx.x % 32 == 0 && part != 0) atomicAdd(total, part);
}

__global__ void fill_words(std::uint32_t* words, std::size_t count, Fill fill) {
  for_each_index(count, [&](std::size_t i) { words[i] = word_at(fill, i); });
}

__global__ void fill_halves(std::uint16_t* halves, std::size_t count, Fill fill) {
  for_each_index(count, [&](std::size_t i) { halves[i] = static_cast<std::uint16_t>(word_at(fill, i) >> 16U); });
}

__global__ void count_wrong(const std::uint32_t* words, std::size_t count, Fill fill, unsigned long long* total) {
  unsigned long long wrong = 0;
  for_each_index(count, [&](std::size_t i) { wrong += words[i] != word_at(fill, i) ? 1 : 0; });
  add_up(wrong, total);
}

__global__ void checksum(const std::uint32_t* words, std::size_t count, unsigned long long* total) {
  unsigned long long sum = 0;
  for_each_index(count, [&](std::size_t i) { sum += checksum_term(words[i], i); });
  add_up(sum, total);
}

}  // namespace

void start_fill(std::uint32_t* words, std::size_t count, Fill fill) {
  fill_words<<<blocks, threads>>>(words, count, fill);
}

void start_fill_halves(std::uint16_t* halves, std::size_t count, Fill fill) {
  fill_halves<<<blocks, threads>>>(halves, count, fill);
}

void start_count_wrong(const std::uint32_t* words, std::size_t count, Fill fill, unsigned long long* total) {
  count_wrong<<<blocks, threads>>>(words, count, fill, total);
}

void start_checksum(const std::uint32_t* words, std::size_t count, unsigned long long* total) {
  checksum<<<blocks, threads>>>(words, count, total);
}

}  // namespace gpumend::probe::cuda
