#pragma once

#include "probe/cuda/driver.h"
#include "probe/device.h"

namespace gpumend::probe::cuda {

// Multiplies with cuBLASLt: bfloat16 in and floats out, on the tensor cores, as in training. The algorithm is chosen
// once, so that each product is rounded alike. All calls need the GPU's context to be current.
class CublasLt {
 public:
  static constexpr std::size_t most_workspace_bytes = 32U << 20U;

  // Loads the newest installed version that the driver supports, if there is one. A newer version is never loaded.
  [[nodiscard]] static SharedLibrary find(const Driver& driver);

  // Throws if it cannot be used on this GPU.
  CublasLt(const SharedLibrary& library, int capability, std::size_t side, Buffer workspace);

  void start(const Buffer& product, const Buffer& a, const Buffer& b, Handle stream) const;

 private:
  struct Functions {
    SharedLibrary library;
    GPUMEND_CUBLASLT_FUNCTIONS(GPUMEND_IMPORT)
  };

  void check(Status status, const char* what) const;

  Functions api_;
  Buffer workspace_;
  // These last as long as the process.
  Handle session_ = nullptr;
  Handle operation_ = nullptr;
  Handle factor_ = nullptr;
  Handle product_ = nullptr;
  Heuristic choice_{};
};

}  // namespace gpumend::probe::cuda
