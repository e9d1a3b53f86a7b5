#pragma once

#include "engine/fleet/outputs.h"

namespace gpumend {

// Writes one node's history, and remembers what it has said lately so that a storm does not fill the history.
class NodeLog {
 public:
  NodeLog(NodeRecord& node, Outputs& outputs) : node_(node), throttles_(node.noted), out_(outputs) {}

  // The entry is filed under the part that the node's incident is about. The reference lasts until the next entry.
  HistoryEntry& write(HistoryKind kind, std::string text, std::string_view actor = self);
  HistoryEntry& write_about(const Component& part, HistoryKind kind, std::string text, std::string_view actor = self);
  HistoryEntry& page(std::string text) { return write(HistoryKind::page, std::move(text)); }

  // True the first time that it is asked about a key, and then again after `again_after`, if that is given.
  bool should_log(const std::string& key, std::optional<Duration> again_after = std::nullopt);
  // These make `should_log` true again.
  void forget(std::string_view key);
  void forget_with_prefix(std::string_view prefix);
  void forget_all() { throttles_.clear(); }

 private:
  const NodeRecord& node_;
  std::vector<LogThrottle>& throttles_;
  Outputs& out_;
};

// The actor of what a node's agent says.
constexpr std::string_view by_agent = "agent";
// The actor of what the scheduler did, or of what someone did in it: it does not say who.
constexpr std::string_view by_scheduler = "scheduler";

// Names a kind of fault on a part, as a key for `should_log`.
template <class Fault>
[[nodiscard]] std::string key_of(const Fault& fault) {
  return fmt::format("{} {}", fault.signature, describe(fault.component));
}

}  // namespace gpumend
