// Plain cuBLAS and a plain device copy, with no checks between the calls. Prints Gflop/s and GB/s.
// usage: baseline SECONDS

#include <cublas_v2.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "probe/patterns.h"

namespace {

constexpr int side = 8192;
constexpr std::size_t cells = std::size_t{side} * side;

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes) != cudaSuccess) std::exit(1);
  return memory;
}

// The probe's own numbers, since a GPU's power and so its clock depend on them.
void* matrix(unsigned seed) {
  std::vector<std::uint16_t> halves(cells);
  for (std::size_t i = 0; i < cells; ++i)
    halves[i] = gpumend::probe::word_at({gpumend::probe::Pattern::fractions, seed}, i) >> 16U;
  void* memory = allocate(2 * cells);
  cudaMemcpy(memory, halves.data(), 2 * cells, cudaMemcpyHostToDevice);
  return memory;
}

template <class Call>
double calls_per_second(double seconds, Call call) {
  const auto started = std::chrono::steady_clock::now();
  for (int calls = 20;; calls += 20) {
    for (int i = 0; i < 20; ++i) call();
    if (cudaDeviceSynchronize() != cudaSuccess) std::exit(1);
    const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    if (spent > seconds) return calls / spent;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const double seconds = argc > 1 ? std::atof(argv[1]) : 10;
  cublasHandle_t library = nullptr;
  cublasCreate(&library);
  void* a = matrix(3);
  void* b = matrix(4);
  void* product = allocate(4 * cells);
  const float one = 1;
  const float zero = 0;
  const auto multiply = [&] {
    if (cublasGemmEx(library, CUBLAS_OP_T, CUBLAS_OP_N, side, side, side, &one, b, CUDA_R_16BF, side, a, CUDA_R_16BF,
                     side, &zero, product, CUDA_R_32F, side, CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT) != CUBLAS_STATUS_SUCCESS) {
      std::exit(1);
    }
  };
  calls_per_second(seconds / 2, multiply);
  const double products = calls_per_second(seconds / 2, multiply);

  constexpr std::size_t bytes = std::size_t{4} << 30U;
  void* from = allocate(bytes);
  void* to = allocate(bytes);
  const double copies = calls_per_second(1, [&] { cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice); });
  std::printf("%f %f\n", products * 2 * cells * side / 1e9, copies * 2 * bytes / 1e9);
}
