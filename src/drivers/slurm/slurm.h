#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "codec/slurm/jobs.h"
#include "codec/slurm/output.h"
#include "drivers/driver.h"
#include "platform/process.h"

namespace gpumend {

// Slurm through scontrol and squeue, as a scheduler and as the executor of `reboot`. It must run as root
// or as Slurm's own user.
class Slurm final : public Scheduler, public Executor {
 public:
  struct Options {
    std::string scontrol = "scontrol";
    std::string squeue = "squeue";
    std::string sinfo = "sinfo";
    std::string scancel = "scancel";
    std::string srun = "srun";
    std::string checkpoint_signal;  // none by default, since it kills a job that does not expect it
    std::filesystem::path conf;     // empty for Slurm's own default
    Duration timeout{};
  };
  struct SweepJob {
    std::vector<std::string> run;
    std::vector<std::string> options;  // of srun
    std::string partition;             // empty for each node's first
    std::uint64_t ranks_per_node = 8;
    Duration timeout{};
  };

  explicit Slurm(Options options) : options_(std::move(options)) {}

  [[nodiscard]] Result<NodeStatus> status(const effect::ReadNodeStatus& query,
                                          const std::stop_token& stop) const override;
  [[nodiscard]] Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::vector<ListedNode>> nodes(const std::stop_token& stop) const override;
  [[nodiscard]] Result<SlurmNodes> list_with_hidden_nodes(const std::stop_token& stop) const;
  // What scontrol shows of slurm.conf, and of the accounting database's users.
  [[nodiscard]] Result<std::string> config(const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> partition_settings(const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> users() const;
  [[nodiscard]] event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                     const std::stop_token& stop) const override;

  // ---- jobs.cpp
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::string> evict(const effect::Evict& evict, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const override;

  // ---- sweeps.cpp
  [[nodiscard]] Result<std::vector<IdleNode>> idle(const SweepJob& job, const std::stop_token& stop) const;
  [[nodiscard]] Result<> reserve(const effect::Reserve& reserve, const std::stop_token& stop) const override;
  [[nodiscard]] SweepResult sweep(const SweepJob& job, const effect::StartSweep& sweep,
                                  const std::stop_token& stop) const;

 private:
  [[nodiscard]] Invocation call(std::vector<std::string> arguments) const;
  [[nodiscard]] Result<> scontrol(std::vector<std::string> arguments, const std::stop_token& stop) const;
  [[nodiscard]] Result<SlurmNodes> list_nodes(const std::stop_token& stop) const;
  [[nodiscard]] Result<std::map<NodeName, std::vector<std::string>>> partitions(const std::stop_token& stop) const;
  [[nodiscard]] Result<NodeStatus> status_of_unlisted(const NodeName& node, const std::stop_token& stop) const;
  // `filter` is one of squeue's options, or empty.
  [[nodiscard]] Result<std::string> squeue(std::string_view format, const std::string& filter,
                                           const std::stop_token& stop) const;
  [[nodiscard]] Result<std::vector<SlurmJob>> lines_on(const NodeName& node, const std::stop_token& stop) const;
  // The jobs of one node or of all, with their GPUs and checkpoints.
  [[nodiscard]] Result<std::vector<SlurmJob>> whole_jobs(const std::optional<NodeName>& node,
                                                         const std::stop_token& stop) const;
  [[nodiscard]] Result<> count_unknown_gpus(std::span<SlurmJob> lines, const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> list_reservations(const std::stop_token& stop) const;

  Options options_;
};

class SlurmSweeper final : public Sweeper {
 public:
  SlurmSweeper(std::shared_ptr<const Slurm> slurm, Slurm::SweepJob job)
      : slurm_(std::move(slurm)), job_(std::move(job)) {}

  [[nodiscard]] Result<std::vector<IdleNode>> idle(const std::stop_token& stop) const override {
    return slurm_->idle(job_, stop);
  }
  [[nodiscard]] SweepResult sweep(const effect::StartSweep& sweep, const std::stop_token& stop) const override {
    return slurm_->sweep(job_, sweep, stop);
  }

 private:
  std::shared_ptr<const Slurm> slurm_;
  Slurm::SweepJob job_;
};

[[nodiscard]] std::unique_ptr<Driver> make_slurm_driver();

}  // namespace gpumend
