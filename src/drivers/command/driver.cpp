#include "drivers/command/command.h"

namespace gpumend {
namespace {

CommandTemplate read_command(const yaml::Value& value, std::initializer_list<std::string_view> placeholders,
                             ConfigContext& context) {
  CommandTemplate command = value.require(CommandTemplate::parse(value.texts(), placeholders));
  context.add_program(command.program());
  return command;
}

class CommandDriver final : public Driver {
 public:
  // A site's script can do any action on a node, so a new row in action_table needs no change here.
  [[nodiscard]] DriverOffer offer() const override {
    DriverOffer offer{.scheduler_keys = {"kind", "timeout", "status", "cordon", "evict", "release", "notify",
                                         "checkpoint", "nodes", "jobs"},
                      .action_keys = {"run"}};
    for (const ActionTraits& row : action_table) {
      if (disruptive(row.action) && !on_a_port(row.action)) offer.actions.push_back(row.action);
    }
    return offer;
  }

  void read_scheduler(const yaml::Value& value, ConfigContext& context, Drivers& drivers) override {
    CommandScheduler::Commands commands{.status = read_command(value.at("status"), {"node"}, context),
                                        .cordon = read_command(value.at("cordon"), {"node", "reason"}, context),
                                        .evict = read_command(value.at("evict"), {"node"}, context),
                                        .release = read_command(value.at("release"), {"node"}, context)};
    if (const auto each = value.find("notify")) commands.notify = read_command(*each, {"node", "message"}, context);
    if (const auto each = value.find("checkpoint")) commands.checkpoint = read_command(*each, {"node"}, context);
    if (const auto each = value.find("nodes")) commands.nodes = read_command(*each, {}, context);
    if (const auto each = value.find("jobs")) commands.jobs = read_command(*each, {}, context);
    if (!contains(join(value.at("cordon").texts(), " "), "{reason}")) {
      context.warnings.emplace_back(
          "scheduler.cordon has no {reason}; if status then shows a reason, gpumend takes its own "
          "cordon for someone else's, and never lifts it");
    }
    drivers.lists_nodes = commands.nodes.has_value();
    const bool lists_jobs = commands.jobs.has_value();
    drivers.scheduler =
        std::make_shared<CommandScheduler>(std::move(commands), context.folder, drivers.scheduler_timeout);
    if (lists_jobs) job_lister_ = drivers.scheduler;
  }

  std::shared_ptr<const Executor> read_action(Action action, const yaml::Value& value,
                                              ConfigContext& context) override {
    const std::string_view extra = action == Action::migrate ? "spare" : "service";
    return std::make_shared<CommandExecutor>(
        read_command(value.at("run"), {"node", "reason", "repair", "boot", "pci", extra}, context), context.folder);
  }

  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const override {
    if (!job_lister_) return {};
    return {{"scheduler: jobs", job_lister_->jobs({}).map([](const auto& all) { return counted(all.size(), "job"); })}};
  }

 private:
  std::shared_ptr<const Scheduler> job_lister_;  // the scheduler, if it has a `jobs` command
};

}  // namespace

std::unique_ptr<Driver> make_command_driver() { return std::make_unique<CommandDriver>(); }

}  // namespace gpumend
