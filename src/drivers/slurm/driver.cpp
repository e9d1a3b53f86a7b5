#include <unistd.h>

#include "drivers/slurm/doctor.h"
#include "drivers/slurm/slurm.h"

namespace gpumend {
namespace {

std::vector<std::string> read_srun_options(const yaml::Value& list) {
  constexpr auto reserved =
      words("--partition", "--ntasks-per-node", "--nodes", "--nodelist", "--job-name", "--output", "--label");
  std::vector<std::string> options;
  for (const yaml::Value& item : list.items()) {
    const std::string& option = options.emplace_back(item.text());
    if (!option.starts_with("--")) item.reject("write each of srun's options as one word, such as --qos=low");
    if (std::ranges::count(reserved, split(option, '=').front()) > 0)
      item.reject("gpumend decides that; see 'partition' and 'ranks_per_node'");
  }
  return options;
}

class SlurmDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override {
    return {.scheduler_keys = {"kind", "timeout", "scontrol", "squeue", "sinfo", "srun", "scancel", "checkpoint_signal",
                               "conf"},
            .sweep_keys = {"run", "options", "partition", "ranks_per_node"},
            .actions = {Action::reboot}};
  }

  void read_scheduler(const yaml::Value& value, ConfigContext& context, Drivers& drivers) override {
    Slurm::Options options{.timeout = drivers.scheduler_timeout};
    if (const auto each = value.find("scontrol")) options.scontrol = context.add_program(each->text());
    if (const auto each = value.find("squeue")) options.squeue = context.add_program(each->text());
    if (const auto each = value.find("sinfo")) options.sinfo = context.add_program(each->text());
    if (const auto each = value.find("srun")) options.srun = context.add_program(each->text());
    if (const auto each = value.find("scancel")) options.scancel = context.add_program(each->text());
    if (const auto each = value.find("checkpoint_signal")) {
      constexpr auto signals = words("USR1", "USR2", "URG", "HUP");
      options.checkpoint_signal = each->text();
      if (std::ranges::count(signals, options.checkpoint_signal) == 0) each->reject(suggestion(each->text(), signals));
    }
    if (const auto each = value.find("conf")) options.conf = context.folder / each->text();
    slurm_ = std::make_shared<Slurm>(std::move(options));
    drivers.scheduler = slurm_;
    drivers.lists_nodes = true;
    drivers.lists_partitions = true;
  }

  std::shared_ptr<const Executor> read_action(Action, const yaml::Value& value, ConfigContext&) override {
    if (!slurm_) value.at("via").reject("this needs 'scheduler: {kind: slurm}'");
    reboots_ = true;
    return slurm_;
  }

  std::shared_ptr<const Sweeper> read_sweeper(const yaml::Value& sweep, Duration timeout,
                                              ConfigContext& context) override {
    Slurm::SweepJob job{.run = {"gpumend-probe", "sweep", "--json"}, .timeout = timeout};
    // The program runs on the nodes, so it need not exist on this machine.
    if (const auto each = sweep.find("run")) {
      job.run = each->texts();
      if (job.run.empty() || job.run.front().empty() || job.run.front().starts_with('-'))
        each->reject("the list must start with a program");
      if (contains(job.run.front(), "/")) job.run.front() = (context.folder / job.run.front()).lexically_normal();
    }
    if (const auto each = sweep.find("options")) job.options = read_srun_options(*each);
    if (const auto each = sweep.find("partition")) job.partition = each->text();
    if (const auto each = sweep.find("ranks_per_node")) job.ranks_per_node = each->at_least(1);
    return std::make_shared<SlurmSweeper>(slurm_, std::move(job));
  }

  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const override {
    std::vector<DoctorCheck> checks{
        {"scheduler: jobs", slurm_->jobs({}).map([](const auto& all) { return counted(all.size(), "job"); })}};
    const auto config = slurm_->config({});
    if (!config) {
      checks.push_back({"scheduler: permission", failure(config)});
      return checks;
    }
    // Without an accounting database there are no users to list.
    checks.push_back(check_slurm_permission(*config, slurm_->users().value_or(""), ::geteuid()));
    const auto partitions = slurm_->partition_settings({});
    if (!partitions) {
      checks.push_back({"scheduler: partitions", failure(partitions)});
      return checks;
    }
    // If the nodes cannot be listed, another check has said so.
    if (const auto nodes = slurm_->list_with_hidden_nodes({}))
      std::ranges::move(check_slurm_settings(*config, *partitions, *nodes, reboots_), std::back_inserter(checks));
    return checks;
  }

 private:
  std::shared_ptr<const Slurm> slurm_;
  bool reboots_ = false;
};

}  // namespace

std::unique_ptr<Driver> make_slurm_driver() { return std::make_unique<SlurmDriver>(); }

}  // namespace gpumend
