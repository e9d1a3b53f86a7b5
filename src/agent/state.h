#pragma once

#include <filesystem>
#include <optional>

#include "agent/follower.h"
#include "agent/spool.h"
#include "health/watch.h"
#include "platform/file.h"

namespace gpumend {

// What the agent keeps in state.json.
struct AgentState {
  std::uint64_t format = 1;
  NodeName node;
  std::optional<LogMark> enrolled_at;  // none until the controller has accepted the credential
  Cursor cursor;
  Spool spool;
  NodeVerdict verdict;      // the controller's last
  std::string last_repair;  // that was begun: its boot and its id
};

// A missing or damaged file gives a fresh state, since the log can be read again. One that belongs to
// another node, or has a newer format, is an error.
[[nodiscard]] Result<AgentState> load_state(const std::filesystem::path& folder, const NodeName& node);
[[nodiscard]] Result<> save_state(const std::filesystem::path& folder, const AgentState& state, Durability durability);

// What the checks have counted, in trends.json. It is of use only within one boot, and anything amiss gives none.
[[nodiscard]] TrendStates load_trends(const std::filesystem::path& folder, const std::string& boot);
[[nodiscard]] Result<> save_trends(const std::filesystem::path& folder, const std::string& boot, TrendStates states);

}  // namespace gpumend
