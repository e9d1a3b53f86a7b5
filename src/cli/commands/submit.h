#pragma once

#include <string>
#include <vector>

#include "cli/remote.h"

namespace gpumend {

// Hands files, folders or standard input to the controller. Returns the exit code, which says nothing of the verdict:
// a Slurm epilog that fails drains its node.
[[nodiscard]] int submit(const Remote& remote, const std::vector<std::string>& paths, const std::string& nodes,
                         const std::string& job);

}  // namespace gpumend
