#pragma once

#include <filesystem>
#include <stop_token>

#include "agent/checks/settings.h"
#include "detect/diagnosis/trend.h"
#include "detect/evidence/recorder.h"
#include "platform/process.h"
#include "probe/driver_root.h"

namespace gpumend {

// One node, and the settings that it is checked against. Threads share it, and none changes it.
struct NodeView {
  Catalog catalog;
  HealthSettings settings;
  std::filesystem::path root = "/";  // with any other root, nothing of the real host is read or run
  std::filesystem::path agent;       // this program, which runs itself for calls that may never return

  [[nodiscard]] const Profile* profile() const { return settings.profile ? &*settings.profile : nullptr; }
  [[nodiscard]] bool real() const { return root == "/"; }
  // Finds a system program in PATH, or in usr/bin under another root.
  [[nodiscard]] std::string program(const std::string& name) const;
  // How to run a system's program with these arguments. nvidia-smi comes from wherever the driver is.
  [[nodiscard]] Invocation command(std::vector<std::string> words, Duration timeout) const;
  // The driver is searched for at each call, since a container may install it minutes after a boot.
  [[nodiscard]] DriverRoot driver() const;
  // Whether it booted so recently that drivers, services and ports may still be coming up.
  [[nodiscard]] bool is_starting() const;
};

// An empty `root` means this machine.
[[nodiscard]] Result<NodeView> view_node(const std::filesystem::path& root, const std::filesystem::path& config);

// One run of a check on a node, and what it has seen so far.
class Inspection {
 public:
  Inspection(const NodeView& view, const CheckSettings& settings, StuckProcesses& stuck_processes,
             std::stop_token stop = {});
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;
  ~Inspection() = default;

  // Runs a program, with the check's timeout.
  [[nodiscard]] Result<Completion> run(std::vector<std::string> arguments);
  // As `run`, for a program that `NodeView::command` finds.
  [[nodiscard]] Result<Completion> run_tool(std::vector<std::string> words);
  // Reads a tool's output as `gpumend diagnose` would, and records the findings. Returns whether it was recognised.
  bool read(std::string_view output);
  // Does nothing unless the file holds a number.
  void gauge(std::string limit, const Component& part, const std::filesystem::path& file);
  [[nodiscard]] bool ignores(std::string_view name) const;

  const NodeView& node;
  const CheckSettings& check;
  Sample sample;
  Recorder recorder;

 private:
  StuckProcesses* stuck_processes_;
  std::stop_token stop_;
};

// Lists a folder in the order of its names. The list is empty if the folder cannot be read.
[[nodiscard]] std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// Returns a file's trimmed text, or an empty string if it cannot be read.
[[nodiscard]] std::string value_of(const std::filesystem::path& file);

[[nodiscard]] bool present(const std::filesystem::path& path);

}  // namespace gpumend
