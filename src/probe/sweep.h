#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "probe/device.h"

// Collectives across nodes, over every size. The harness is the same on NCCL and on MPI.
namespace gpumend::probe {

enum class Collective : std::uint8_t { all_reduce, all_gather, all_to_all };
inline constexpr std::array collective_names{"all-reduce", "all-gather", "all-to-all"};

struct SweepOptions {
  std::size_t min_bytes = 8;
  std::size_t max_bytes = std::size_t{2} << 30U;
  std::string library;  // "nccl" or "mpi"; empty for NCCL wherever there is a GPU
  std::string mpi;      // the path of libmpi; empty to look for it
  std::string driver_root;
  double timeout = 600;
  bool json = false;
  bool help = false;
};

// How the ranks keep in step. Every rank makes the same calls.
class Ranks {
 public:
  virtual ~Ranks() = default;
  [[nodiscard]] virtual std::size_t rank() const = 0;
  // Replaces each value with its maximum over all ranks.
  virtual void maximize(std::span<double> values) = 0;
  [[nodiscard]] virtual std::vector<std::string> gather(const std::string& own) = 0;
};

// Moves the data. A call is done when it returns. It throws DeviceError, which is `broken` if the network failed.
class Transport {
 public:
  virtual ~Transport() = default;
  // `words` is all of them for an all-reduce, which sums them as whole numbers; otherwise each rank's share.
  virtual void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) = 0;
};

struct Adapter {
  std::string host;
  std::string name;
  std::string interface;
  std::string guid;
};

// One rank's place in the job.
struct RankSetup {
  Ranks* ranks = nullptr;
  Device* device = nullptr;
  Transport* all = nullptr;
  Transport* rail = nullptr;       // among the ranks with this one's place on each host; null for no test of rails
  std::vector<std::string> hosts;  // by rank
  std::vector<Adapter> adapters;   // that this rank's GPU sends through
};

struct SweepReport {
  struct Row {
    Collective collective = Collective::all_reduce;
    std::size_t bytes = 0;
    double p50_us = 0;
    double p95_us = 0;
    double algorithm_gbytes = 0;  // bytes over the mean time, as nccl-tests has it
    double bus_gbytes = 0;
  };
  struct Rail {
    std::vector<Adapter> adapters;
    double bus_gbytes = 0;  // 0 if it failed
  };

  Outcome outcome = Outcome::pass;
  std::string detail;
  std::string library;
  std::string model;
  std::vector<std::string> hosts;  // by rank
  std::vector<Row> rows;
  std::vector<Rail> rails;
};

// Runs the sweep. Every result is checked, outside the timed part. All ranks get the same report.
[[nodiscard]] SweepReport run_sweep(const RankSetup& seat, const SweepOptions& options);

// If any rank has failed, gives every rank's report the worst failure and returns false.
[[nodiscard]] bool agree(Ranks& ranks, const Result& own, SweepReport& report);

// A rank's number among those of its host.
[[nodiscard]] std::size_t place_of(std::size_t rank, const std::vector<std::string>& hosts);

// The RDMA adapters that are fewest PCIe hops from the GPU, as NCCL chooses them.
[[nodiscard]] std::vector<Adapter> adapters_near(const std::string& pci, const std::filesystem::path& sys);

[[nodiscard]] std::string as_text(const SweepReport& report);
[[nodiscard]] std::string as_json(const SweepReport& report);

// Joins the job, runs the sweep and prints it on rank 0. Returns the exit code.
[[nodiscard]] int sweep_with_mpi(const SweepOptions& options);

}  // namespace gpumend::probe
