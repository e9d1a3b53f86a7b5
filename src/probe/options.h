#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "probe/sweep.h"
#include "probe/tests.h"

namespace gpumend::probe {

struct Options {
  std::vector<std::string> tests;
  std::vector<std::string> folders;
  Effort effort;
  double timeout = 0;    // seconds, for each test
  double deadline = 60;  // seconds, for one step on a GPU
  std::string driver_root;
  bool builtin = false;
  bool json = false;
  bool help = false;
};

struct LaunchOptions {
  std::size_t nodes = 0;
  std::size_t index = 0;  // of this node; the first leads
  std::size_t ranks_per_node = 0;
  std::string secret;
  std::string address;  // of the first node
  std::uint16_t port = 7741;
  double timeout = 600;  // seconds, for the nodes to find each other
  std::vector<char*> command;
  bool help = false;
};

// Throws std::invalid_argument. It uses no library, since the probe must build where there is only a compiler.
[[nodiscard]] Options parse_options(std::span<char*> arguments);

[[nodiscard]] SweepOptions parse_sweep_options(std::span<char*> arguments);

// It also reads the environment.
[[nodiscard]] LaunchOptions parse_launch_options(std::span<char*> arguments);

[[nodiscard]] const char* usage();
[[nodiscard]] const char* launch_usage();
[[nodiscard]] const char* sweep_usage();

}  // namespace gpumend::probe
