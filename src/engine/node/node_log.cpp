#include "engine/node/node_log.h"

namespace gpumend {
namespace {

constexpr std::size_t max_throttles = 512;

}  // namespace

HistoryEntry& NodeLog::write(HistoryKind kind, std::string text, std::string_view actor) {
  return write_about(node_.incident ? node_.incident->fault.component : Component(), kind, std::move(text), actor);
}

HistoryEntry& NodeLog::write_about(const Component& part, HistoryKind kind, std::string text, std::string_view actor) {
  HistoryEntry& entry = out_.log(kind, std::move(text), actor);
  entry.node = node_.name;
  entry.serial = part.serial;
  return entry;
}

bool NodeLog::should_log(const std::string& key, std::optional<Duration> again_after) {
  const auto known = std::ranges::find(throttles_, key, &LogThrottle::key);
  if (known == throttles_.end()) {
    if (throttles_.size() >= max_throttles) throttles_.erase(throttles_.begin());
    throttles_.push_back({key, out_.now()});
    return true;
  }
  if (!again_after || out_.now() < known->time + *again_after) return false;
  known->time = out_.now();
  return true;
}

void NodeLog::forget(std::string_view key) {
  std::erase_if(throttles_, [&](const LogThrottle& each) { return each.key == key; });
}

void NodeLog::forget_with_prefix(std::string_view prefix) {
  std::erase_if(throttles_, [&](const LogThrottle& each) { return each.key.starts_with(prefix); });
}

}  // namespace gpumend
