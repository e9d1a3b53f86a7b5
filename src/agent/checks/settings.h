#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace gpumend {

enum class CheckMode : std::uint8_t { enforce, observe, off };
constexpr auto names_of(CheckMode) { return words("enforce", "observe", "off"); }

struct CheckSettings {
  std::string name;
  CheckMode mode = CheckMode::enforce;
  std::optional<Duration> every;    // none for a script that runs only when the node is validated
  Duration timeout = 30s;           // for each program that it runs
  std::vector<std::string> ignore;  // patterns for ports, drives or mount points
  std::vector<std::string> needed;  // mount points or units
  std::vector<std::string> run;     // empty for a check that is built in
  std::string signature;            // of a script's failure
};

// What the agent may do to its node. With the defaults, nothing.
struct RepairSettings {
  struct GpuReset {
    std::vector<std::string> stop;  // units that hold the GPUs
    Duration wait = 1min;           // for every other client to let go
  };
  std::optional<std::vector<std::string>> reboot;  // the command; empty for systemctl's
  std::optional<GpuReset> gpu_reset;
  std::vector<std::string> services;  // that it may restart
};

// The agent's configuration; docs/node-health.md explains each key.
struct HealthSettings {
  std::filesystem::path folder;  // in which commands run
  std::optional<Profile> profile;
  Duration startup = 5min;
  unsigned nccl_ib_timeout = 18;
  std::optional<std::string> probe;                  // empty for none; unset to look for it
  std::optional<std::filesystem::path> driver_root;  // unset to look for it
  std::optional<std::vector<std::string>> storage;
  std::vector<CheckSettings> checks;  // without those that are off
  Thresholds thresholds;
  RepairSettings repairs;
  std::map<std::string, std::vector<std::string>> evidence;  // the site's own commands, by name
};

[[nodiscard]] Result<HealthSettings> parse_health_settings(const TextFile& file, const std::filesystem::path& folder,
                                                           const Catalog& catalog);

// The defaults, if `path` is empty.
[[nodiscard]] Result<HealthSettings> load_health_settings(const std::filesystem::path& path, const Catalog& catalog);

// Loads the built-in profile of that name, or else the file.
[[nodiscard]] Result<Profile> load_profile(const Catalog& catalog, const std::string& name,
                                           const std::filesystem::path& folder = {});

}  // namespace gpumend
