#pragma once

#include "cli/remote.h"

// `gpumend health` and `gpumend burn-in`. Each returns the exit code.
namespace gpumend {

[[nodiscard]] int show_health(const Remote& remote, const std::string& node);

struct BurnInOptions {
  std::vector<std::string> nodes;  // host lists
  std::string reason;
  bool only_status = false;  // start nothing
  bool no_wait = false;
};

[[nodiscard]] int burn_in(const Remote& remote, const BurnInOptions& options);

}  // namespace gpumend
