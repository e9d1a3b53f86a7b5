#include "probe/cuda/kernels.h"
#include "probe/tests.h"

#ifdef GPUMEND_NCCL
#include <nccl.h>

namespace gpumend::probe {
namespace {

// NCCL's errors do not say whether the hardware is at fault. One that is, also shows in the tests of single GPUs.
void check(ncclResult_t status, const char* what) {
  if (status != ncclSuccess) throw DeviceError(std::string(what) + ": " + ncclGetErrorString(status), false);
}

}  // namespace

double cuda_all_reduce(const std::vector<Buffer>& terms, const std::vector<Buffer>& sums) {
  // They last as long as the process: closing them can hang on a sick GPU.
  static const std::vector<ncclComm_t> ranks = [&] {
    std::vector<ncclComm_t> made(terms.size());
    check(ncclCommInitAll(made.data(), static_cast<int>(made.size()), nullptr), "starting NCCL");
    return made;
  }();
  return timed([&] {
    check(ncclGroupStart(), "reducing");
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      cuda::check(cudaSetDevice(static_cast<int>(i)), "reducing");
      check(ncclAllReduce(terms[i].data(), sums[i].data(), terms[i].words, ncclFloat, ncclSum, ranks[i], nullptr),
            "reducing");
    }
    check(ncclGroupEnd(), "reducing");
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      cuda::check(cudaSetDevice(static_cast<int>(i)), "reducing");
      cuda::check(cudaDeviceSynchronize(), "reducing");
    }
  });
}

}  // namespace gpumend::probe
#else
double gpumend::probe::cuda_all_reduce(const std::vector<Buffer>&, const std::vector<Buffer>&) {
  throw DeviceError("this probe was built without NCCL", false);
}
#endif
