#pragma once

#include <string>

namespace gpumend {

struct CheckOptions {
  std::string root;     // empty for this node
  std::string profile;  // a name or a file
  std::string timeout = "30s";
  bool json = false;
};

// `gpumend-agent check` and `profile`. Each returns the exit code.
[[nodiscard]] int check_node(const CheckOptions& options);
[[nodiscard]] int print_profile(const CheckOptions& options);

}  // namespace gpumend
