#include "engine/fleet/checkpoints.h"

namespace gpumend {
namespace {

constexpr std::size_t max_checkpoints = 100'000;
constexpr std::ptrdiff_t max_checkpoints_of_an_owner = 10'000;
constexpr Duration checkpoint_lifetime = 7 * 24h;  // as in the store

// It is stored in place of the job's id. No id or name has a line break.
std::string checkpoint_key(const std::string& owner, const std::string& job) { return owner + "\n" + job; }

}  // namespace

std::optional<Checkpoint> ReportedCheckpoints::report(const std::string& owner, const std::string& job, bool local,
                                                      Time now) {
  while (!by_age_.empty() && by_age_.begin()->first < now - checkpoint_lifetime) forget_oldest();
  Checkpoint checkpoint{checkpoint_key(owner, job), now, local};
  if (!by_key_.contains(checkpoint.job)) {
    const auto first = by_key_.lower_bound(checkpoint_key(owner, ""));
    const auto end = by_key_.lower_bound(owner + static_cast<char>('\n' + 1));
    if (std::distance(first, end) >= max_checkpoints_of_an_owner) return std::nullopt;
  }
  remember(checkpoint);
  return checkpoint;
}

void ReportedCheckpoints::remember(const Checkpoint& stored) {
  Checkpoint& known = by_key_[stored.job];
  by_age_.erase({known.time, stored.job});
  known = stored;
  by_age_.emplace(stored.time, stored.job);
  if (by_key_.size() > max_checkpoints) forget_oldest();
}

std::vector<Checkpoint> ReportedCheckpoints::shift_times(Duration by) {
  std::vector<Checkpoint> shifted;
  for (const auto& [key, checkpoint] : by_key_) shifted.emplace_back(checkpoint).time += by;
  for (const Checkpoint& each : shifted) remember(each);
  return shifted;
}

void ReportedCheckpoints::forget_oldest() {
  by_key_.erase(by_age_.begin()->second);
  by_age_.erase(by_age_.begin());
}

void ReportedCheckpoints::apply_to(Job& job) const {
  const auto told = by_key_.find(checkpoint_key(job.owner, job.id));
  if (told == by_key_.end() || told->second.time < job.checkpointed.value_or(job.started)) return;
  job.checkpointed = told->second.time;
  job.checkpoint_local = told->second.local;
}

}  // namespace gpumend
