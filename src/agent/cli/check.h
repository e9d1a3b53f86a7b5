#pragma once

#include <string>

namespace gpumend {

struct CheckOptions {
  std::string root;     // empty for this node
  std::string profile;  // a name or a file
  std::string config;
  std::string timeout;  // empty for each check's own
  std::string suite;    // empty for no test under load
  bool json = false;
};

// `gpumend-agent check` and `profile`. Each returns the exit code.
[[nodiscard]] int check_node(const CheckOptions& options);
[[nodiscard]] int print_profile(const CheckOptions& options);

}  // namespace gpumend
