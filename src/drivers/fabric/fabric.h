#pragma once

#include <filesystem>

#include "drivers/command/command_template.h"
#include "drivers/driver.h"

// The InfiniBand tools, and a site's own commands, as the fabric's eyes and hands.
namespace gpumend {

struct Surveyor {
  // Before the name of each InfiniBand tool; none if there is no InfiniBand.
  std::optional<std::vector<std::string>> infiniband;
  std::vector<std::filesystem::path> files;  // or folders of them
  std::vector<std::vector<std::string>> commands;
  std::optional<CommandTemplate> optics;
  std::filesystem::path folder;
  Duration timeout = 2min;  // of each command, and of all the optics together

  // What fails is among the survey's failures.
  [[nodiscard]] Survey survey(const std::vector<Port>& modules, const std::stop_token& stop) const;
};

struct PortExecutor {
  CommandTemplate run;
  std::optional<CommandTemplate> undo;
  std::filesystem::path folder;

  [[nodiscard]] event::PortChanged perform(const effect::ChangePort& change, Duration time_left,
                                           const std::stop_token& stop) const;
};

}  // namespace gpumend
