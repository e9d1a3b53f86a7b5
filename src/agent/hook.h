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
  bool unheard = false;  // the controller has not yet had the chance to act on it

  bool operator==(const CachedVerdict&) const = default;
};

// The agent writes it again at least this often.
constexpr Duration verdict_refresh = 1min;

[[nodiscard]] Result<> write_verdict(const std::filesystem::path& folder, const std::string& boot,
                                     const CachedVerdict& cached);

// An error if there is none, or it is old, or of another boot.
[[nodiscard]] Result<CachedVerdict> read_verdict(const std::filesystem::path& folder,
                                                 const std::filesystem::path& root);

// The hook has turned a job away, and the agent has yet to say so.
void note_refusal(const std::filesystem::path& folder);
[[nodiscard]] bool refusal_noted(const std::filesystem::path& folder);
// Returns whether the note is gone.
[[nodiscard]] bool forget_refusal(const std::filesystem::path& folder);

// For a prolog: ends any test that yields, and waits a while for it to let go of the node. Returns whether it did.
[[nodiscard]] bool make_way(const std::filesystem::path& folder);

// Held during a test that yields. It triggers `stop` as soon as a job's prolog runs.
class RightOfWay {
 public:
  RightOfWay(const std::filesystem::path& folder, std::stop_source stop);

 private:
  Descriptor lock_;
  std::jthread lookout_;
};

}  // namespace gpumend
