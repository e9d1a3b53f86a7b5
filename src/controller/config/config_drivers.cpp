#include <unistd.h>

#include "controller/config/config_sections.h"
#include "drivers/command/command.h"
#include "drivers/slurm/slurm.h"

namespace gpumend {
namespace {

enum class SchedulerKind : std::uint8_t { none, slurm, kubernetes, command };
constexpr auto names_of(SchedulerKind) { return words("none", "slurm", "kubernetes", "command"); }

enum class Via : std::uint8_t { agent, slurm, redfish, ipmi, libvirt, command };
constexpr auto names_of(Via) { return words("agent", "slurm", "redfish", "ipmi", "libvirt", "command"); }

std::vector<Action> actions_of(Via via) {
  using enum Action;
  if (via == Via::agent) return {restart_service, gpu_reset, reboot};
  if (via == Via::slurm) return {reboot};
  return via == Via::libvirt ? std::vector{reboot, reprovision, migrate}
                             : std::vector{reboot, power_cycle, reprovision};
}

Duration usual_timeout(Action action) {
  if (loses_data(action)) return 1h;
  return restarts_node(action) ? 20min : 5min;
}

class DriverReader {
 public:
  DriverReader(std::filesystem::path folder, Config& config) : folder_(std::move(folder)), config_(&config) {}

  bool read_scheduler(const yaml::Value& value) {
    value.allow({"kind",      "timeout",  "scontrol",          "squeue",     "sinfo",
                 "srun",      "scancel",  "checkpoint_signal", "conf",       "status",
                 "cordon",    "evict",    "release",           "notify",     "checkpoint",
                 "nodes",     "jobs",     "kubeconfig",        "context",    "service_account",
                 "namespace", "selector", "gpu_resources",     "job_labels", "topology",
                 "validation"});
    Duration& timeout = config_->settings.scheduler_timeout;
    if (const auto given = value.find("timeout")) timeout = given->positive_duration();
    switch (value.at("kind").choice<SchedulerKind>()) {
      case SchedulerKind::none: value.allow({"kind"}); return false;
      case SchedulerKind::slurm: read_slurm(value, timeout); break;
      case SchedulerKind::kubernetes: read_kubernetes(value, folder_, *config_); break;
      case SchedulerKind::command: read_commands(value, timeout); break;
    }
    return true;
  }

  void read_action(const std::string& name, const yaml::Value& value) {
    const auto action = value.choice<Action>(name);
    if (!disruptive(action)) value.reject("gpumend does this itself; it takes no executor");
    if (on_a_port(action)) return;  // the fabric's
    value.allow({"via", "run", "timeout"});
    const auto timeout = value.find("timeout");
    config_->settings.executors[action] = timeout ? timeout->positive_duration() : usual_timeout(action);
    const yaml::Value via = value.at("via");
    if (via.choice<Via>() == Via::command) {
      const yaml::Value run = value.at("run");
      config_->drivers.executors[action] = std::make_shared<CommandExecutor>(
          action == Action::migrate ? command(run, {"node", "reason", "repair", "boot", "pci", "spare"})
                                    : command(run, {"node", "reason", "repair", "boot", "pci", "service"}),
          folder_);
      return;
    }
    const auto kind = via.choice<Via>();
    if (std::ranges::count(actions_of(kind), action) == 0)
      via.reject(fmt::format("{} can only {}", kind, fmt::join(actions_of(kind), ", ")));
    if (const auto run = value.find("run")) run->reject("only 'via: command' runs a command");
    if (kind != Via::slurm)
      config_->settings.means[action] = kind == Via::agent     ? ExecutorKind::agent
                                        : kind == Via::libvirt ? ExecutorKind::hypervisor
                                                               : ExecutorKind::bmc;
    if (kind == Via::agent) return;
    const auto& executor = config_->drivers.executors[action] = driver_of(kind);
    if (!executor)
      via.reject(kind == Via::slurm ? "this needs 'scheduler: {kind: slurm}'"
                                    : fmt::format("this needs a '{}' section", kind));
    if (kind == Via::libvirt && loses_data(action) && !config_->drivers.libvirt->has_base())
      via.reject("this needs 'base' under 'libvirt'");
  }

 private:
  [[nodiscard]] std::shared_ptr<const Executor> driver_of(Via via) const {
    const Drivers& drivers = config_->drivers;
    if (via == Via::slurm) return drivers.slurm;
    if (via == Via::libvirt) return drivers.libvirt;
    return via == Via::redfish ? drivers.redfish : drivers.ipmi;
  }

  void read_slurm(const yaml::Value& value, Duration timeout) {
    value.allow({"kind", "timeout", "scontrol", "squeue", "sinfo", "srun", "scancel", "checkpoint_signal", "conf"});
    Slurm::Options options{.timeout = timeout};
    if (const auto each = value.find("scontrol")) options.scontrol = program(each->text());
    if (const auto each = value.find("squeue")) options.squeue = program(each->text());
    if (const auto each = value.find("sinfo")) options.sinfo = program(each->text());
    if (const auto each = value.find("srun")) options.srun = program(each->text());
    config_->settings.lists_nodes = true;
    if (const auto each = value.find("scancel")) options.scancel = program(each->text());
    if (const auto each = value.find("checkpoint_signal")) {
      constexpr auto signals = words("USR1", "USR2", "URG", "HUP");
      options.checkpoint_signal = each->text();
      if (std::ranges::count(signals, options.checkpoint_signal) == 0) each->reject(suggestion(each->text(), signals));
    }
    if (const auto each = value.find("conf")) options.conf = folder_ / each->text();
    config_->drivers.slurm = std::make_shared<Slurm>(std::move(options));
    config_->drivers.scheduler = config_->drivers.slurm;
  }

  void read_commands(const yaml::Value& value, Duration timeout) {
    value.allow({"kind", "timeout", "status", "cordon", "evict", "release", "notify", "checkpoint", "nodes", "jobs"});
    CommandScheduler::Commands commands{.status = command(value.at("status"), {"node"}),
                                        .cordon = command(value.at("cordon"), {"node", "reason"}),
                                        .evict = command(value.at("evict"), {"node"}),
                                        .release = command(value.at("release"), {"node"})};
    if (const auto notify = value.find("notify")) commands.notify = command(*notify, {"node", "message"});
    if (const auto checkpoint = value.find("checkpoint")) commands.checkpoint = command(*checkpoint, {"node"});
    if (const auto nodes = value.find("nodes")) commands.nodes = command(*nodes, {});
    if (const auto jobs = value.find("jobs")) commands.jobs = command(*jobs, {});
    config_->settings.lists_nodes = commands.nodes.has_value();
    if (!contains(join(value.at("cordon").texts(), " "), "{reason}")) {
      config_->warnings.emplace_back(
          "scheduler.cordon has no {reason}; if status then shows a reason, gpumend takes its own "
          "cordon for someone else's, and never lifts it");
    }
    config_->drivers.scheduler = std::make_shared<CommandScheduler>(std::move(commands), folder_, timeout);
  }

  CommandTemplate command(const yaml::Value& value, std::initializer_list<std::string_view> placeholders) {
    CommandTemplate parsed = value.require(CommandTemplate::parse(value.texts(), placeholders));
    program(parsed.program());
    return parsed;
  }

  std::string program(const std::string& name) { return program_at(name, folder_, *config_); }

  std::filesystem::path folder_;
  Config* config_;
};

}  // namespace

std::string program_at(const std::string& name, const std::filesystem::path& folder, Config& config) {
  if (!contains(name, "/")) return *config.programs.insert(name).first;
  const std::string path = (folder / name).lexically_normal();
  config.programs.insert(path);
  const std::string warning = path + " is missing or cannot be run";
  if (::access(path.c_str(), X_OK) != 0 && std::ranges::count(config.warnings, warning) == 0)
    config.warnings.push_back(warning);
  return path;
}

bool read_drivers(const yaml::Value& top, const std::filesystem::path& folder, Config& config) {
  DriverReader reader(folder, config);
  const auto scheduler = top.find("scheduler");
  const bool has_scheduler = scheduler && reader.read_scheduler(*scheduler);
  if (const auto actions = top.find("actions")) {
    for (const auto& [name, value] : actions->entries()) reader.read_action(name, value);
  }
  return has_scheduler;
}

}  // namespace gpumend
