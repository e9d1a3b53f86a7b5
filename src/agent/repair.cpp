#include "agent/repair.h"

#include <algorithm>

#include "platform/clock.h"
#include "platform/file.h"
#include "platform/log.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr Duration between_client_checks = 250ms;
constexpr Duration to_log = 5s;
constexpr Duration to_restore = 2min;
constexpr std::size_t holders_named = 5;

std::string_view without_suffix(std::string_view unit) {
  constexpr std::string_view suffix = ".service";
  return unit.ends_with(suffix) ? unit.substr(0, unit.size() - suffix.size()) : unit;
}

// The file has one command on each line, in the order in which to run them. No argument contains a space.
Result<> restore(const NodeView& node, std::string_view steps, const fs::path& undo_file) {
  Result<> all;
  for (const std::string_view step : split(steps, '\n')) {
    const std::vector<std::string_view> words = split_words(step);
    if (words.empty()) continue;
    if (const auto done = output_of(node.command({words.begin(), words.end()}, to_restore)); !done) all = failure(done);
  }
  std::error_code error;
  fs::remove(undo_file, error);
  return all;
}

class Repairer {
 public:
  Repairer(const NodeView& node, const LocalRepair& repair, fs::path undo_file, std::stop_token stop)
      : node_(&node),
        repair_(&repair),
        undo_file_(std::move(undo_file)),
        stop_(std::move(stop)),
        deadline_(steady_clock() + repair.time_left) {}

  Ending carry_out() {
    const RepairSettings& allowed = node_->settings.repairs;
    const Action action = repair_->action;
    if (action == Action::reboot && allowed.reboot) return reboot(*allowed.reboot);
    if (action == Action::gpu_reset && allowed.gpu_reset) return reset_gpu(*allowed.gpu_reset);
    if (action != Action::restart_service) return fail("the agent's configuration has no {} under 'repairs'", action);
    const std::string unit = service_of(repair_->component);
    if (std::ranges::count(allowed.services, without_suffix(unit), without_suffix) == 0)
      return fail("the agent's configuration does not let it restart '{}'", unit);
    announce();
    return run({"systemctl", "restart", unit}).map(discard);
  }

 private:
  [[nodiscard]] Duration time_left() const {
    return std::max(std::chrono::floor<Duration>(deadline_ - steady_clock()), Duration(1));
  }

  // It is not cut short when the agent is stopped.
  [[nodiscard]] Result<std::string> run(std::vector<std::string> words,
                                        std::optional<Duration> timeout = std::nullopt) const {
    Invocation invocation = node_->command(std::move(words), timeout.value_or(time_left()));
    invocation.folder = node_->settings.folder;
    return output_of(invocation);
  }

  void announce() const {
    const std::string line = printable(fmt::format("repair {}: {}, on the authority of {}, because {}", repair_->id,
                                                   repair_->action, repair_->authority, repair_->reason));
    log_info(line);
    if (const auto logged = run({"logger", "-t", "gpumend", "-p", "daemon.notice", "--", line}, to_log); !logged)
      log_warning("cannot write to the host's log: " + logged.error().message);
  }

  Ending reboot(std::vector<std::string> command) {
    if (command.empty()) command = {"systemctl", "reboot"};
    command.front() = node_->real() ? command.front() : node_->program(fs::path(command.front()).filename());
    announce();
    const auto done = run_process({.arguments = std::move(command),
                                   .timeout = time_left(),
                                   .folder = node_->settings.folder,
                                   .may_outlive_us = true},
                                  stop_);
    if (!done) return failure(done);
    return done->succeeded() ? Result<>() : fail("its command {}", done->describe());
  }

  // Every service that it stops is started again, whether or not the reset works.
  Ending reset_gpu(const RepairSettings::GpuReset& settings) {
    const std::string tool = node_->command({"nvidia-smi"}, {}).arguments.front();
    if (const auto there = find_program(tool); !there) return failure(there);
    announce();
    const Component& part = repair_->component;
    const std::string gpu = part.kind == ComponentKind::gpu && part.pci ? part.pci->str() : "";
    const auto smi = [&](std::vector<std::string> words) {
      words.insert(words.begin(), "nvidia-smi");
      if (!gpu.empty()) words.push_back("--id=" + gpu);
      return words;
    };
    std::string undo;
    const auto undo_by = [&](const std::vector<std::string>& step) {
      undo.insert(0, join(step, " ") + "\n");
      std::ignore = replace_file(undo_file_, undo, Durability::survives_the_process);
    };
    const auto quick = std::min(to_log * 2, time_left());
    if (contains(run(smi({"--query-gpu=persistence_mode", "--format=csv,noheader"}), quick).value_or(""), "Enabled")) {
      undo_by(smi({"--persistence-mode=1"}));
      std::ignore = run(smi({"--persistence-mode=0"}), quick);
    }
    Result<> done;
    for (const std::string& unit : settings.stop) {
      if (!done || !run({"systemctl", "is-active", "--quiet", unit})) continue;
      undo_by({"systemctl", "start", unit});
      done = run({"systemctl", "stop", unit}).map(discard);
    }
    done = done.and_then([&] { return await_clients(gpu, settings.wait); }).and_then([&] {
      return run(smi({"--gpu-reset"})).map(discard);
    });
    if (Result<> restored = restore(*node_, undo, undo_file_); done) done = std::move(restored);
    return done;
  }

  [[nodiscard]] Result<> await_clients(const std::string& gpu, Duration wait) const {
    const Instant end = std::min(deadline_, steady_clock() + wait);
    std::vector<std::string> clients = clients_of(gpu);
    while (!clients.empty() && steady_clock() < end && sleep_for(between_client_checks, stop_))
      clients = clients_of(gpu);
    if (clients.empty()) return {};
    clients.resize(std::min(clients.size(), holders_named));
    return fail("it was not reset, since it is still held by {}", join(clients, ", "));
  }

  // Finds the processes that have the GPU's device open. If the driver does not name the device, those of every GPU
  // count.
  [[nodiscard]] std::vector<std::string> clients_of(const std::string& gpu) const {
    const std::string information =
        gpu.empty() ? "" : value_of(node_->root / "proc/driver/nvidia/gpus" / gpu / "information");
    const std::string_view minor = value_in(information, "Device Minor");
    std::vector<std::string> clients;
    for (const fs::path& process : entries_of(node_->root / "proc")) {
      if (!to_number<unsigned>(process.filename().string())) continue;
      const bool holds = std::ranges::any_of(entries_of(process / "fd"), [&](const fs::path& descriptor) {
        std::error_code error;
        const std::string target = fs::read_symlink(descriptor, error).filename();
        std::string_view number = target;
        return consume(number, "nvidia") && to_number<unsigned>(number) && (minor.empty() || number == minor);
      });
      if (holds)
        clients.push_back(
            fmt::format("{} ({})", printable(value_of(process / "comm"), 40), process.filename().string()));
    }
    return clients;
  }

  const NodeView* node_;
  const LocalRepair* repair_;
  fs::path undo_file_;
  std::stop_token stop_;
  Instant deadline_;
};

}  // namespace

Result<> restore_after_reset(const NodeView& node, const fs::path& undo_file) {
  log_info("starting again what a reset that was cut short had stopped");
  return restore(node, read_file(undo_file).value_or(""), undo_file);
}

LocalOutcome repair_node(const NodeView& node, const LocalRepair& repair, const fs::path& undo_file,
                         const std::stop_token& stop) {
  const Ending ending = Repairer(node, repair, undo_file, stop).carry_out();
  return {repair.id, outcome_of(ending), problem_of(ending)};
}

}  // namespace gpumend
