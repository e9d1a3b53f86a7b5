#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <thread>

#include "model/report.h"
#include "platform/file.h"

// The files in the state folder through which the agent and its hook talk. The hook must answer in milliseconds, and
// while the agent is down.
namespace gpumend {

[[nodiscard]] std::filesystem::path default_state_folder(const std::filesystem::path& root);

struct CachedVerdict {
  NodeVerdict verdict;
  bool unacknowledged = false;  // the controller has not yet had the chance to act on it

  bool operator==(const CachedVerdict&) const = default;
};

// The agent writes it again at least this often.
constexpr Duration verdict_refresh = 1min;

[[nodiscard]] Result<> write_verdict(const std::filesystem::path& folder, const std::string& boot,
                                     const CachedVerdict& cached);

// Fails if there is no verdict, or if it is stale or from another boot.
[[nodiscard]] Result<CachedVerdict> read_verdict(const std::filesystem::path& folder,
                                                 const std::filesystem::path& root);

// Records that the hook has refused a job, until the agent has reported it.
void note_refusal(const std::filesystem::path& folder);
[[nodiscard]] bool refusal_noted(const std::filesystem::path& folder);
// Returns whether the note is gone.
[[nodiscard]] bool forget_refusal(const std::filesystem::path& folder);

// A job's prolog calls this to stop an idle-time test. Returns whether the test ended within a short wait.
[[nodiscard]] bool stop_test_for_job(const std::filesystem::path& folder);

// An idle-time test holds this while it runs. It triggers `stop` as soon as a job's prolog runs.
class JobStartWatcher {
 public:
  JobStartWatcher(const std::filesystem::path& folder, std::stop_source stop);

 private:
  Descriptor lock_;
  std::jthread watcher_;
};

}  // namespace gpumend
