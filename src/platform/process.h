#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace gpumend {

// Children that outlived SIGKILL, as one does that is stuck in a sick GPU's driver. For one thread at a time.
class StuckProcesses {
 public:
  static constexpr std::size_t most = 2;

  void add(int pid) { pids_.push_back(pid); }
  // Reaps those that have ended since.
  [[nodiscard]] std::size_t count();

 private:
  std::vector<int> pids_;
};

struct Invocation {
  std::vector<std::string> arguments;  // the program first; no shell reads them
  Duration timeout{};
  std::filesystem::path folder;          // empty for the current one
  std::vector<std::string> environment;  // "NAME=value" to set, or "PREFIX*" to remove
  bool supervised = false;               // it and its descendants end on time even if this process is killed or frozen
  bool may_outlive_us = false;           // half a power cycle is worse than a whole one
  StuckProcesses* stuck_processes = nullptr;  // while it has too many, no other is started, and the run counts as hung
  std::size_t max_output_bytes = 4U << 20U;   // a little more is kept, to show that there was more
  bool keeps_end = false;                     // of longer output, keep the end and not the start
};

struct Completion {
  std::optional<int> exit_code;  // none if it was killed or abandoned
  std::string output;
  std::string errors;
  std::string ending;  // "exited with 2", "did not finish within 30s"

  bool hung = false;

  [[nodiscard]] bool succeeded() const { return exit_code == 0; }
  // Says how it ended, and quotes the last thing that it printed.
  [[nodiscard]] std::string describe() const;
};

// Runs a program in a process group of its own, which is killed at the deadline. An error means that the
// program never started. Whatever changes a scheduler or a machine must be supervised; that costs a second process.
[[nodiscard]] Result<Completion> run_process(const Invocation& invocation, const std::stop_token& stop = {});

// For a long-running program whose supervised commands must start quickly. It keeps one idle child from then on.
void keep_a_supervisor_ready();

// Whether the program is there to be run, from `folder` or through PATH.
[[nodiscard]] Result<> find_program(const std::string& name, const std::filesystem::path& folder = {});

// Its standard output, or an error unless it has exited with 0 and printed no more than its limit.
[[nodiscard]] Result<std::string> whole_output(const Invocation& invocation, Completion completion);

// Runs the program, and returns its `whole_output`.
[[nodiscard]] Result<std::string> output_of(const Invocation& invocation, const std::stop_token& stop = {});

}  // namespace gpumend
