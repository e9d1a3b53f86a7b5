#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace gpumend {

// Empty members take their defaults.
struct AgentOptions {
  std::vector<std::string> servers;
  std::filesystem::path ca_file;
  std::string server_name;
  std::filesystem::path token_file;
  std::string node;
  std::filesystem::path state;
  std::filesystem::path root;
  std::filesystem::path config;
};

// Runs the agent until SIGINT or SIGTERM. Once it has started, it retries after every failure and never gives up.
[[nodiscard]] Result<> run_agent(const AgentOptions& options);

}  // namespace gpumend
