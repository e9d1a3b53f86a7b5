// MPI starts the ranks and keeps them in step. On hosts it also moves the data.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "probe/cuda/nccl.h"
#include "probe/mpi/mpi_library.h"

namespace gpumend::probe {
namespace {

// A failure here ends the job, which is then no result.
class World : public Ranks {
 public:
  explicit World(const mpi::Library& library) : mpi_(&library) {
    mpi_->MPI_Comm_rank(mpi_->world, &rank_);
    mpi_->MPI_Comm_size(mpi_->world, &size_);
  }

  [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(rank_); }

  void maximize(std::span<double> values) override {
    const std::vector<double> own(values.begin(), values.end());
    mpi_->MPI_Allreduce(own.data(), values.data(), static_cast<int>(values.size()), mpi_->double_type, mpi_->max,
                        mpi_->world);
  }

  std::vector<std::string> gather(const std::string& own) override {
    const auto length = static_cast<int>(own.size());
    std::vector<int> lengths(static_cast<std::size_t>(size_));
    mpi_->MPI_Allgather(&length, 1, mpi_->int_type, lengths.data(), 1, mpi_->int_type, mpi_->world);
    std::vector<int> starts(lengths.size());
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string all(static_cast<std::size_t>(starts.back()) + static_cast<std::size_t>(lengths.back()), '\0');
    mpi_->MPI_Allgatherv(own.data(), length, mpi_->char_type, all.data(), lengths.data(), starts.data(),
                         mpi_->char_type, mpi_->world);
    std::vector<std::string> parts;
    parts.reserve(lengths.size());
    for (std::size_t i = 0; i < lengths.size(); ++i)
      parts.push_back(all.substr(static_cast<std::size_t>(starts[i]), static_cast<std::size_t>(lengths[i])));
    return parts;
  }

 private:
  const mpi::Library* mpi_;
  int rank_ = 0;
  int size_ = 0;
};

class MpiTransport : public Transport {
 public:
  explicit MpiTransport(const mpi::Library& library) : mpi_(&library) {
    mpi_->MPI_Comm_dup(mpi_->world, &ranks_);
    mpi_->MPI_Comm_set_errhandler(ranks_, mpi_->errors_return);
  }

  void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) override {
    const auto count = static_cast<int>(words);
    const int status =
        collective == Collective::all_reduce
            ? mpi_->MPI_Allreduce(sent.data(), received.data(), count, mpi_->uint32_type, mpi_->sum, ranks_)
            : (collective == Collective::all_gather ? mpi_->MPI_Allgather : mpi_->MPI_Alltoall)(
                  sent.data(), count, mpi_->uint32_type, received.data(), count, mpi_->uint32_type, ranks_);
    if (status == mpi::success) return;
    std::array<char, mpi::max_error_string> text{};
    int length = 0;
    mpi_->MPI_Error_string(status, text.data(), &length);
    // MPI does not say whether the network failed, or a rank was killed.
    throw DeviceError(text.data(), false);
  }

 private:
  const mpi::Library* mpi_;
  mpi::Handle ranks_ = 0;
};

std::string host_name() {
  if (const char* name = ::secure_getenv("SLURMD_NODENAME")) return name;
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

// Rails can be tested only if every host has the same number of ranks, and each rank has an adapter.
bool has_rails(World& world, const RankSetup& seat) {
  std::array<double, 1> lacking{seat.adapters.empty() ? 1.0 : 0.0};
  world.maximize(lacking);
  const auto each = std::ranges::count(seat.hosts, seat.hosts.front());
  const auto is_even = [&](const std::string& host) { return std::ranges::count(seat.hosts, host) == each; };
  return lacking[0] == 0 && each > 1 && each < std::ssize(seat.hosts) && std::ranges::all_of(seat.hosts, is_even);
}

SweepReport on_gpus(World& world, RankSetup seat, const cuda::Gpus& gpus, const SweepOptions& options) {
  SweepReport report{.hosts = seat.hosts};
  const std::size_t place = place_of(world.rank(), seat.hosts);
  const std::size_t gpu = gpus.size() == 1 ? 0 : place;  // the launcher may show each rank only its own
  std::array<std::string, 2> own;
  const Result ready = attempt({}, [&](Result&) {
    if (gpu >= gpus.size()) throw DeviceError("it has no GPU; start one rank for each", false);
    seat.device = gpus[gpu].get();
    seat.adapters = adapters_near(seat.device->part().pci, "/sys");
    if (world.rank() == 0) own[0] = cuda::nccl_unique_id(gpus[gpu]->driver());
    if (seat.hosts[world.rank()] == seat.hosts.front()) own[1] = cuda::nccl_unique_id(gpus[gpu]->driver());
  });
  if (!agree(world, ready, report)) return report;

  const bool with_rails = has_rails(world, seat);
  const std::string for_all = world.gather(own[0]).front();
  const std::vector<std::string> for_rails = world.gather(own[1]);
  std::string for_rail;
  std::vector<std::size_t> mates;
  for (std::size_t rank = 0; rank < seat.hosts.size(); ++rank) {
    if (place_of(rank, seat.hosts) != place) continue;
    mates.push_back(rank);
    if (seat.hosts[rank] == seat.hosts.front()) for_rail = for_rails[rank];
  }
  const auto position = static_cast<std::size_t>(std::ranges::find(mates, world.rank()) - mates.begin());
  std::unique_ptr<Transport> all;
  std::unique_ptr<Transport> rail;
  const Result joined = attempt({}, [&](Result&) {
    all = cuda::nccl_transport(for_all, gpus[gpu], world.rank(), seat.hosts.size());
    if (with_rails) rail = cuda::nccl_transport(for_rail, gpus[gpu], position, mates.size());
  });
  // A failure this early means that the sweep could not start, and not that the fabric is faulty.
  if (!agree(world, {.outcome = std::min(joined.outcome, Outcome::unknown), .detail = joined.detail}, report))
    return report;
  seat.all = all.get();
  seat.rail = rail.get();
  return run_sweep(seat, options);
}

SweepReport sweep(const mpi::Library& library, World& world, const SweepOptions& options) {
  RankSetup seat{.ranks = &world, .hosts = world.gather(host_name())};
  SweepReport report{.hosts = seat.hosts};
  cuda::Gpus gpus;
  const Result opened = attempt({}, [&](Result&) {
    if (seat.hosts.size() < 2)
      throw DeviceError("it is the only rank; start it with srun --mpi=TYPE, or mpiexec", false);
    if (options.library != "mpi") gpus = cuda::find_gpus(options.driver_root, false);
  });
  if (!agree(world, {.outcome = std::min(opened.outcome, Outcome::unknown), .detail = opened.detail}, report))
    return report;
  std::array<double, 1> use_nccl{options.library == "nccl" || !gpus.empty() ? 1.0 : 0.0};
  world.maximize(use_nccl);
  if (use_nccl[0] > 0) {
    report = on_gpus(world, seat, gpus, options);
  } else {
    const Devices cpus = host_devices();
    MpiTransport transport(library);
    seat.device = cpus.front().get();
    seat.all = &transport;
    report = run_sweep(seat, options);
  }
  report.library = use_nccl[0] > 0 ? "nccl" : "mpi";
  return report;
}

}  // namespace

int sweep_with_mpi(const SweepOptions& options) {
  const mpi::Library library = mpi::load(options.mpi);
  int level = 0;
  library.MPI_Init_thread(nullptr, nullptr, mpi::thread_funneled, &level);
  World world(library);
  const SweepReport report = sweep(library, world, options);
  if (world.rank() == 0) std::fputs((options.json ? as_json(report) : as_text(report)).c_str(), stdout);
  std::fflush(stdout);
  library.MPI_Finalize();
  return exit_code({{.outcome = report.outcome}});
}

}  // namespace gpumend::probe
