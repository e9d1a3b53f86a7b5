#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "drivers/fabric/fabric.h"
#include "drivers/slurm/slurm.h"
#include "engine/settings.h"

namespace gpumend {

struct Drivers {
  std::shared_ptr<const Scheduler> scheduler = std::make_shared<NoScheduler>();
  std::map<Action, std::shared_ptr<const Executor>> executors;
  std::shared_ptr<const Slurm> slurm;  // the scheduler, if it is that
  std::shared_ptr<const Slurm::SweepJob> sweep;
  std::shared_ptr<const Surveyor> surveyor = std::make_shared<Surveyor>();
  std::map<Action, std::shared_ptr<const PortExecutor>> port_executors;
};

// The controller's configuration, checked and ready for use. docs/configuration.md lists the keys.
struct Config {
  std::string address = "127.0.0.1";
  std::uint16_t port = 7740;
  std::filesystem::path data;
  bool has_inventory_file = false;
  Settings settings;
  Drivers drivers;
  std::vector<std::string> warnings;
};

// Relative paths start at `folder`. An empty file gives the defaults. Nothing is started or written.
[[nodiscard]] Result<Config> parse_config(const TextFile& file, const std::filesystem::path& folder,
                                          const Catalog& catalog);

}  // namespace gpumend
