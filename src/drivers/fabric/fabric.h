#pragma once

#include <filesystem>
#include <stop_token>

#include "drivers/command/command_template.h"
#include "model/effect.h"
#include "model/effect_result.h"

// Reads the fabric and changes its ports, with the InfiniBand tools or a site's own commands.
namespace gpumend {

struct Surveyor {
  // The arguments that go before the name of each InfiniBand tool. It is unset if there is no InfiniBand.
  std::optional<std::vector<std::string>> infiniband;
  std::vector<std::filesystem::path> files;  // or folders of them
  std::vector<std::vector<std::string>> commands;
  std::optional<CommandTemplate> optics;
  std::filesystem::path folder;
  Duration timeout = 2min;  // of each command, and of all the optics together

  // A source that cannot be read is listed in the survey's `failures`.
  [[nodiscard]] Survey survey(const std::vector<Port>& modules, const std::stop_token& stop) const;
};

struct PortExecutor {
  CommandTemplate run;
  std::optional<CommandTemplate> undo;
  std::filesystem::path folder;
  bool only_infiniband = false;

  [[nodiscard]] event::PortChanged perform(const effect::ChangePort& change, Duration time_left,
                                           const std::stop_token& stop) const;
};

}  // namespace gpumend
