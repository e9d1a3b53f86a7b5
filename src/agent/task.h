#pragma once

#include <mutex>

#include "agent/checks/suite.h"
#include "agent/checks/watch.h"

namespace gpumend {

// Carries out the controller's tasks, one at a time.
class TaskRunner {
 public:
  TaskRunner(const NodeView& node, Watch& watch, std::filesystem::path state_folder)
      : node_(&node), watch_(&watch), folder_(std::move(state_folder)) {}

  // Returns nothing if it was stopped.
  [[nodiscard]] std::optional<CheckRun> run(const Task& task, const std::stop_token& stop);

  // Any thread may call this.
  [[nodiscard]] std::optional<TestProgress> progress() const;

 private:
  [[nodiscard]] CheckRun run_yielding(const Task& task, const std::stop_token& stop);
  [[nodiscard]] std::vector<CheckResult> run_scripts(const std::stop_token& stop);
  [[nodiscard]] std::vector<CheckResult> run_tests(const Task& task, const std::stop_token& stop);
  [[nodiscard]] bool cannot_pass(const std::vector<CheckResult>& results) const;
  void announce(std::optional<TestProgress> progress);

  const NodeView* node_;
  Watch* watch_;
  std::filesystem::path folder_;
  std::map<std::string, StuckProcesses> stuck_processes_;
  mutable std::mutex mutex_;
  std::optional<TestProgress> progress_;
};

}  // namespace gpumend
