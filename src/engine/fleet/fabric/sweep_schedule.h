#pragma once

#include <map>

#include "engine/fleet/fabric/pending_call.h"
#include "model/fabric.h"

namespace gpumend {

// Which nodes wait for a sweep, and when the scheduler is next asked which nodes are idle.
class SweepSchedule {
 public:
  // The node is swept when it is next idle. The first reason that is given stands.
  void want(const NodeName& node, const std::string& why, Time now);
  void no_longer_want(const NodeName& node) { wanted_.erase(node); }
  // Null unless the node waits for a sweep.
  [[nodiscard]] const std::string* why_wanted(const NodeName& node) const;

  void note_attempt(const NodeName& node, Time now) { attempted_[node] = now; }
  // When a sweep last began on the node.
  [[nodiscard]] std::optional<Time> attempted(const NodeName& node) const;
  // Whether no sweep has begun on the node for this long.
  [[nodiscard]] bool has_rested(const NodeName& node, Duration pause, Time now) const;

  // ---- The question of which nodes are idle. One is asked at a time.
  [[nodiscard]] const std::optional<PendingCall>& idle_query() const { return idle_query_; }
  [[nodiscard]] bool idle_query_is_due(Time now) const { return !idle_query_ && now >= next_idle_query_; }
  void begin_idle_query(PendingCall call) { idle_query_ = call; }
  void end_idle_query() { idle_query_.reset(); }
  void query_idle_at(Time time) { next_idle_query_ = time; }

  // When there is next something to do.
  [[nodiscard]] std::optional<Time> wake() const { return wake_; }
  void set_wake(std::optional<Time> time) { wake_ = time; }
  void wake_for_idle_query() { wake_ = idle_query_ ? idle_query_->expires : next_idle_query_; }

  void shift_times(Duration by);

 private:
  std::map<NodeName, std::string> wanted_;  // each with its reason
  std::map<NodeName, Time> attempted_;
  std::optional<PendingCall> idle_query_;
  Time next_idle_query_;
  std::optional<Time> wake_;
};

}  // namespace gpumend
