#pragma once

#include "cli/remote.h"

namespace gpumend {

struct FabricTestOptions {
  std::vector<std::string> nodes;
  std::string reason;
  bool no_wait = false;
};

// Each returns the exit code.
[[nodiscard]] int show_fabric(const Remote& remote);
[[nodiscard]] int test_fabric(const Remote& remote, const FabricTestOptions& options);
[[nodiscard]] int show_sweep(const Remote& remote, std::uint64_t id);
// Needs no server. `nodes` is a host list of those that should be there, or empty.
[[nodiscard]] int read_fabric(const std::vector<std::string>& paths, const std::string& nodes, bool json);

}  // namespace gpumend
