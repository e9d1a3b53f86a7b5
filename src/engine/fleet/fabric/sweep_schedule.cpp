#include "engine/fleet/fabric/sweep_schedule.h"

#include "base/time_shift.h"

namespace gpumend {

void SweepSchedule::want(const NodeName& node, const std::string& why, Time now) {
  if (!wanted_.try_emplace(node, why).second) return;
  attempted_.erase(node);
  next_idle_query_ = now;
  wake_ = std::min(now, wake_.value_or(now));
}

const std::string* SweepSchedule::why_wanted(const NodeName& node) const {
  const auto found = wanted_.find(node);
  return found == wanted_.end() ? nullptr : &found->second;
}

std::optional<Time> SweepSchedule::attempted(const NodeName& node) const {
  const auto found = attempted_.find(node);
  return found == attempted_.end() ? std::nullopt : std::optional(found->second);
}

bool SweepSchedule::has_rested(const NodeName& node, Duration pause, Time now) const {
  const std::optional<Time> last = attempted(node);
  return !last || now >= *last + pause;
}

void SweepSchedule::shift_times(Duration by) {
  shift(by, next_idle_query_, wake_);
  if (idle_query_) shift(by, idle_query_->made, idle_query_->expires);
  for (auto& [node, time] : attempted_) shift(by, time);
}

}  // namespace gpumend
