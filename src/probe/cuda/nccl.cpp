#include <nccl.h>

#include "probe/cuda/kernels.h"
#include "probe/sweep.h"
#include "probe/tests.h"

namespace gpumend::probe {
namespace {

// NCCL's errors do not say whether the hardware is at fault. One that is, also shows in the tests of single GPUs.
void check(ncclResult_t status, const char* what) {
  if (status != ncclSuccess) throw DeviceError(std::string(what) + ": " + ncclGetErrorString(status), false);
}

// It is never closed: that can hang once the network has failed.
class NcclTransport : public Transport {
 public:
  NcclTransport(const ncclUniqueId& id, int gpu, int rank, int ranks) : gpu_(gpu), ranks_(ranks) {
    cuda::check(cudaSetDevice(gpu), "opening the GPU");
    check(ncclCommInitRank(&members_, ranks, id, rank), "starting NCCL");
    cuda::check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting NCCL");
  }

  void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) override {
    cuda::check(cudaSetDevice(gpu_), "opening the GPU");
    if (collective == Collective::all_reduce) {
      expect(ncclAllReduce(sent.data(), received.data(), words, ncclUint32, ncclSum, members_, stream_));
    } else if (collective == Collective::all_gather) {
      expect(ncclAllGather(sent.data(), received.data(), words, ncclUint32, members_, stream_));
    } else {
      expect(ncclGroupStart());
      for (int peer = 0; peer < ranks_; ++peer) {
        const std::size_t first = static_cast<std::size_t>(peer) * words;
        expect(ncclSend(sent.data() + first, words, ncclUint32, peer, members_, stream_));
        expect(ncclRecv(received.data() + first, words, ncclUint32, peer, members_, stream_));
      }
      expect(ncclGroupEnd());
    }
    // A kernel whose link is dead never ends, and only this call says so.
    cudaError_t progress = cudaErrorNotReady;
    while ((progress = cudaStreamQuery(stream_)) == cudaErrorNotReady) {
      ncclResult_t status = ncclSuccess;
      expect(ncclCommGetAsyncError(members_, &status));
      expect(status);
    }
    cuda::check(progress, "in a collective");
  }

 private:
  static void expect(ncclResult_t status) {
    if (status == ncclSuccess) return;
    throw DeviceError(std::string("NCCL: ") + ncclGetErrorString(status),
                      status == ncclRemoteError || status == ncclSystemError);
  }

  int gpu_;
  int ranks_;
  ncclComm_t members_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace

std::string nccl_invitation() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "starting NCCL");
  return {id.internal, sizeof id.internal};
}

std::unique_ptr<Transport> nccl_transport(const std::string& invitation, std::size_t gpu, std::size_t rank,
                                          std::size_t ranks) {
  ncclUniqueId id{};
  invitation.copy(id.internal, sizeof id.internal);
  return std::make_unique<NcclTransport>(id, static_cast<int>(gpu), static_cast<int>(rank), static_cast<int>(ranks));
}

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
