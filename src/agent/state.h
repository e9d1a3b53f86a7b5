#pragma once

#include <filesystem>
#include <optional>

#include "agent/checks/watch.h"
#include "agent/follower.h"
#include "agent/found_faults.h"
#include "agent/spool.h"
#include "platform/file.h"

namespace gpumend {

// What the agent keeps in state.json.
struct AgentState {
  std::uint64_t format = 1;
  NodeName node;
  std::optional<LogMark> enrolled_at;  // none until the controller has accepted the credential
  Cursor cursor;
  Spool spool;
  FoundFaults found;        // in the cursor's boot
  NodeVerdict verdict;      // the last that the controller gave
  std::string last_repair;  // the boot and the id of the last repair that was started
  std::string credential;   // a second copy, for when its own file is damaged
  // The credential that `credential` replaced. It is kept until the controller has accepted one of the two.
  std::string former_credential;
};

// A missing, unreadable or damaged file gives a fresh state, since the log can be read again. One that belongs to
// another node, or has a newer format, is an error.
[[nodiscard]] Result<AgentState> load_state(const std::filesystem::path& folder, const NodeName& node);
// Also writes the credential's own file, if that is missing or damaged. One that cannot be read, or that differs, may
// still be good, so it is replaced only by a credential that the controller has `accepted`.
[[nodiscard]] Result<> save_state(const std::filesystem::path& folder, const AgentState& state, bool accepted,
                                  Durability durability);

// Loads the credential from its own file, or else from the copy in `state`, or else makes a new one. Removing that file
// asks for a new one. Returns whether the credential is new.
[[nodiscard]] Result<bool> load_credential(const std::filesystem::path& folder, AgentState& state);

// Locks the folder against a second agent. It fails only if there is one: the agent can run without a writable folder.
[[nodiscard]] Result<Descriptor> claim_state_folder(const std::filesystem::path& folder);

// Loads what the checks have counted, from trends.json. The result is empty if that is damaged or from another boot.
[[nodiscard]] TrendStates load_trends(const std::filesystem::path& folder, const std::string& boot);
[[nodiscard]] Result<> save_trends(const std::filesystem::path& folder, const std::string& boot, TrendStates states);

}  // namespace gpumend
