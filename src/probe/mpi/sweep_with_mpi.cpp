// MPI starts the ranks and keeps them in step. On hosts it also moves the data.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "probe/sweep.h"
#include "probe/tests.h"

namespace gpumend::probe {
namespace {

// A failure here ends the job, which is then no result.
class World : public Ranks {
 public:
  World() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(rank_); }

  void maximize(std::span<double> values) override {
    const std::vector<double> own(values.begin(), values.end());
    MPI_Allreduce(own.data(), values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }

  std::vector<std::string> gather(const std::string& own) override {
    const auto length = static_cast<int>(own.size());
    std::vector<int> lengths(static_cast<std::size_t>(size_));
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> starts(lengths.size());
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string all(static_cast<std::size_t>(starts.back()) + static_cast<std::size_t>(lengths.back()), '\0');
    MPI_Allgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, MPI_COMM_WORLD);
    std::vector<std::string> parts;
    parts.reserve(lengths.size());
    for (std::size_t i = 0; i < lengths.size(); ++i)
      parts.push_back(all.substr(static_cast<std::size_t>(starts[i]), static_cast<std::size_t>(lengths[i])));
    return parts;
  }

 private:
  int rank_ = 0;
  int size_ = 0;
};

class MpiTransport : public Transport {
 public:
  MpiTransport() {
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
  }

  void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) override {
    const auto count = static_cast<int>(words);
    const int status = collective == Collective::all_reduce
                           ? MPI_Allreduce(sent.data(), received.data(), count, MPI_UINT32_T, MPI_SUM, ranks_)
                           : (collective == Collective::all_gather ? MPI_Allgather : MPI_Alltoall)(
                                 sent.data(), count, MPI_UINT32_T, received.data(), count, MPI_UINT32_T, ranks_);
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    // MPI does not say whether the network failed, or a rank was killed.
    throw DeviceError(text.data(), false);
  }

 private:
  MPI_Comm ranks_{};
};

std::string host_name() {
  if (const char* name = ::secure_getenv("SLURMD_NODENAME")) return name;
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

// Every host must have as many ranks, and each of them an adapter.
bool has_rails(World& world, const Seat& seat) {
  std::array<double, 1> lacking{seat.adapters.empty() ? 1.0 : 0.0};
  world.maximize(lacking);
  const auto each = std::ranges::count(seat.hosts, seat.hosts.front());
  const auto is_even = [&](const std::string& host) { return std::ranges::count(seat.hosts, host) == each; };
  return lacking[0] == 0 && each > 1 && each < std::ssize(seat.hosts) && std::ranges::all_of(seat.hosts, is_even);
}

SweepReport on_gpus(World& world, Seat seat, const Devices& gpus, const SweepOptions& options) {
  SweepReport report{.hosts = seat.hosts};
  const std::size_t place = place_of(world.rank(), seat.hosts);
  const std::size_t gpu = gpus.size() == 1 ? 0 : place;  // the launcher may show each rank only its own
  std::array<std::string, 2> own;
  const Result ready = attempt({}, [&](Result&) {
    if (gpu >= gpus.size()) throw DeviceError("it has no GPU; start one rank for each", false);
    seat.device = gpus[gpu].get();
    seat.adapters = adapters_near(seat.device->part().pci, "/sys");
    if (world.rank() == 0) own[0] = nccl_invitation();
    if (seat.hosts[world.rank()] == seat.hosts.front()) own[1] = nccl_invitation();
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
    all = nccl_transport(for_all, gpu, world.rank(), seat.hosts.size());
    if (with_rails) rail = nccl_transport(for_rail, gpu, position, mates.size());
  });
  // Whatever fails so early is a sweep that could not start.
  if (!agree(world, {.outcome = std::min(joined.outcome, Outcome::unknown), .detail = joined.detail}, report))
    return report;
  seat.all = all.get();
  seat.rail = rail.get();
  return run_sweep(seat, options);
}

SweepReport sweep(World& world, const SweepOptions& options) {
  Seat seat{.ranks = &world, .hosts = world.gather(host_name())};
  SweepReport report{.hosts = seat.hosts};
  Devices gpus;
  const Result opened = attempt({}, [&](Result&) {
    if (seat.hosts.size() < 2)
      throw DeviceError("it is the only rank; start it with srun --mpi=TYPE, or mpiexec", false);
    if (options.library != "mpi") gpus = cuda_devices();
  });
  if (!agree(world, {.outcome = std::min(opened.outcome, Outcome::unknown), .detail = opened.detail}, report))
    return report;
  std::array<double, 1> use_nccl{options.library == "nccl" || !gpus.empty() ? 1.0 : 0.0};
  world.maximize(use_nccl);
  if (use_nccl[0] > 0) {
    report = on_gpus(world, seat, gpus, options);
  } else {
    const Devices cpus = host_devices();
    MpiTransport transport;
    seat.device = cpus.front().get();
    seat.all = &transport;
    report = run_sweep(seat, options);
  }
  report.library = use_nccl[0] > 0 ? "nccl" : "mpi";
  return report;
}

}  // namespace

int sweep_with_mpi(const SweepOptions& options) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  World world;
  const SweepReport report = sweep(world, options);
  if (world.rank() == 0) std::fputs((options.json ? as_json(report) : as_text(report)).c_str(), stdout);
  std::fflush(stdout);
  MPI_Finalize();
  return exit_code({{.outcome = report.outcome}});
}

}  // namespace gpumend::probe
