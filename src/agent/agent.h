#pragma once

#include <filesystem>
#include <string>

#include "model/result.h"

namespace gpumend {

// Empty members take their defaults.
struct AgentOptions {
  std::string server;
  std::filesystem::path token_file;
  std::string node;
  std::filesystem::path state;
  std::filesystem::path root;
  std::filesystem::path config;
};

// Runs the agent until SIGINT or SIGTERM. Once it has started, it waits out every failure.
[[nodiscard]] Result<> run_agent(const AgentOptions& options);

}  // namespace gpumend
