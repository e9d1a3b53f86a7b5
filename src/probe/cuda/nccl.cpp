#include "probe/cuda/nccl.h"

#include "probe/deadline.h"

namespace gpumend::probe::cuda {
namespace {

constexpr const char* file_name = "libnccl.so.2";

struct Nccl {
  SharedLibrary library;
  GPUMEND_NCCL_FUNCTIONS(GPUMEND_IMPORT)

  // NCCL's errors do not say whether a GPU is at fault. The GPU's own do.
  void check(Status status, const char* what) const {
    if (status != success) throw DeviceError(std::string(what) + ": " + ncclGetErrorString(status), false);
  }
};

Nccl load(const Driver& driver) {
  const SharedLibrary library = driver.load(file_name);
  if (!library.loaded()) throw DeviceError("a sweep of GPUs needs NCCL, and the loader finds no libnccl.so.2", false);
  return {library};
}

class NcclTransport : public Transport {
 public:
  NcclTransport(const NcclId& id, std::shared_ptr<Gpu> gpu, int rank, int ranks)
      : gpu_(std::move(gpu)), nccl_(load(gpu_->driver())), ranks_(ranks), stream_(gpu_->new_stream()) {
    nccl_.check(nccl_.ncclCommInitRank(&members_, ranks, id, rank), "starting NCCL");
  }

  void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) override {
    gpu_->select();
    if (collective == Collective::all_reduce) {
      expect(nccl_.ncclAllReduce(sent.data(), received.data(), words, nccl_uint32, nccl_sum, members_, stream_));
    } else if (collective == Collective::all_gather) {
      expect(nccl_.ncclAllGather(sent.data(), received.data(), words, nccl_uint32, members_, stream_));
    } else {
      expect(nccl_.ncclGroupStart());
      for (int peer = 0; peer < ranks_; ++peer) {
        const std::size_t first = static_cast<std::size_t>(peer) * words;
        expect(nccl_.ncclSend(sent.data() + first, words, nccl_uint32, peer, members_, stream_));
        expect(nccl_.ncclRecv(received.data() + first, words, nccl_uint32, peer, members_, stream_));
      }
      expect(nccl_.ncclGroupEnd());
    }
    // A kernel whose link is dead never ends, and only this call says so.
    Status progress = not_ready;
    while ((progress = gpu_->driver().cuStreamQuery(stream_)) == not_ready) {
      Status status = success;
      expect(nccl_.ncclCommGetAsyncError(members_, &status));
      expect(status);
    }
    gpu_->driver().check(progress, "in a collective");
  }

 private:
  void expect(Status status) const {
    if (status == success) return;
    throw DeviceError(std::string("NCCL: ") + nccl_.ncclGetErrorString(status),
                      status == nccl_remote_error || status == nccl_system_error);
  }

  std::shared_ptr<Gpu> gpu_;
  Nccl nccl_;
  int ranks_;
  Handle stream_;
  Handle members_ = nullptr;
};

// One rank for each GPU of this process.
class LocalRanks {
 public:
  explicit LocalRanks(Gpus gpus) : gpus_(std::move(gpus)), nccl_(load(gpus_.front()->driver())), ranks_(gpus_.size()) {
    for (const auto& gpu : gpus_) streams_.push_back(gpu->new_stream());
    nccl_.check(nccl_.ncclCommInitAll(ranks_.data(), static_cast<int>(ranks_.size()), nullptr), "starting NCCL");
  }

  double all_reduce(const std::vector<Buffer>& terms, const std::vector<Buffer>& sums) {
    const char* const what = "reducing";
    const Stopwatch clock;
    nccl_.check(nccl_.ncclGroupStart(), what);
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      gpus_[i]->select();
      nccl_.check(nccl_.ncclAllReduce(terms[i].data(), sums[i].data(), terms[i].words, nccl_float32, nccl_sum,
                                      ranks_[i], streams_[i]),
                  what);
    }
    nccl_.check(nccl_.ncclGroupEnd(), what);
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      gpus_[i]->select();
      gpus_[i]->driver().check(gpus_[i]->driver().cuStreamSynchronize(streams_[i]), what);
    }
    return clock.seconds();
  }

 private:
  Gpus gpus_;
  Nccl nccl_;
  std::vector<Handle> ranks_;
  std::vector<Handle> streams_;
};

}  // namespace

bool has_nccl(const Driver& driver) { return driver.load(file_name).loaded(); }

AllReduce nccl_all_reduce(const Gpus& gpus, double deadline) {
  return [gpus, deadline, caller = std::make_shared<Caller>(), ranks = std::shared_ptr<LocalRanks>()](
             const std::vector<Buffer>& terms, const std::vector<Buffer>& sums) mutable {
    // The first all-reduce also connects the ranks.
    const double seconds = ranks ? deadline : setup_factor * deadline;
    try {
      if (!ranks) ranks = caller->call("starting NCCL", seconds, [gpus] { return std::make_shared<LocalRanks>(gpus); });
    } catch (const Hang& hang) {
      // NCCL also waits for its sockets while it starts, so this hang does not prove a fault.
      throw DeviceError(hang.what(), false);
    }
    return caller->call("an all-reduce", seconds, [ranks, terms, sums] { return ranks->all_reduce(terms, sums); });
  };
}

std::string nccl_unique_id(const Driver& driver) {
  const Nccl nccl = load(driver);
  NcclId id{};
  nccl.check(nccl.ncclGetUniqueId(&id), "starting NCCL");
  return {id.data(), id.size()};
}

std::unique_ptr<Transport> nccl_transport(const std::string& invitation, std::shared_ptr<Gpu> gpu, std::size_t rank,
                                          std::size_t ranks) {
  NcclId id{};
  invitation.copy(id.data(), id.size());
  return std::make_unique<NcclTransport>(id, std::move(gpu), static_cast<int>(rank), static_cast<int>(ranks));
}

}  // namespace gpumend::probe::cuda
