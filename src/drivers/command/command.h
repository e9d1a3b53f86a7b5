#pragma once

#include <filesystem>
#include <optional>

#include "drivers/command/command_template.h"
#include "drivers/driver.h"

// A site's own scripts as a scheduler and as executors. docs/configuration.md gives their contract.
namespace gpumend {

class CommandScheduler final : public Scheduler {
 public:
  struct Commands {
    CommandTemplate status;
    CommandTemplate cordon;
    CommandTemplate evict;
    CommandTemplate release;
    std::optional<CommandTemplate> notify;
    std::optional<CommandTemplate> checkpoint;
    std::optional<CommandTemplate> nodes;
    std::optional<CommandTemplate> jobs;
  };
  CommandScheduler(Commands commands, std::filesystem::path folder, Duration timeout)
      : commands_(std::move(commands)), folder_(std::move(folder)), timeout_(timeout) {}

  [[nodiscard]] Result<NodeStatus> status(const effect::ReadNodeStatus& query,
                                          const std::stop_token& stop) const override;
  [[nodiscard]] Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::string> evict(const effect::Evict& evict, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::vector<ListedNode>> nodes(const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const override;

 private:
  [[nodiscard]] Result<std::string> run(const CommandTemplate& command,
                                        const std::map<std::string_view, std::string>& values,
                                        const std::stop_token& stop) const;
  [[nodiscard]] Result<> write(const CommandTemplate& command, const std::map<std::string_view, std::string>& values,
                               const std::stop_token& stop) const;

  Commands commands_;
  std::filesystem::path folder_;
  Duration timeout_;
};

class CommandExecutor final : public Executor {
 public:
  CommandExecutor(CommandTemplate command, std::filesystem::path folder)
      : command_(std::move(command)), folder_(std::move(folder)) {}

  [[nodiscard]] event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                     const std::stop_token& stop) const override;

 private:
  CommandTemplate command_;
  std::filesystem::path folder_;
};

// What the `status` command prints.
[[nodiscard]] Result<NodeStatus> parse_status(std::string_view text);

[[nodiscard]] std::unique_ptr<Driver> make_command_driver();

}  // namespace gpumend
