#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "cli/remote.h"

namespace gpumend {

// Paths and words as they were typed; empty where they were not.
struct ReplayOptions {
  std::string trace;
  std::size_t generate = 0;
  std::string span;
  std::string world;
  std::string descriptions;
  std::string inventory;
  std::vector<std::string> policies;
  std::vector<std::string> only;
  std::vector<std::string> changes;
  std::string sweep;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 20;
  std::string html;
  bool verbose = false;
};

struct RiskOptions {
  std::string trace;
  std::uint64_t gpus = 0;
  std::string length;
  std::string rate;
  std::uint64_t fleet_gpus = 0;
  std::string span;
  std::string checkpoint_every;
  std::string checkpoint_takes = "1m";
  std::string restart = "10m";
};

// Each returns the exit code.
[[nodiscard]] int run_replay(const Catalog& catalog, const ReplayOptions& options, bool json);
// With no rate and no trace, it reads the controller's history.
[[nodiscard]] int show_risk(const Catalog& catalog, const RiskOptions& options, const Remote& remote);

// "-" is standard input.
[[nodiscard]] Result<TextFile> load_trace(const std::string& path);
// None if the option was not given.
[[nodiscard]] Result<std::optional<Duration>> positive_duration(std::string_view option, const std::string& text);

}  // namespace gpumend
