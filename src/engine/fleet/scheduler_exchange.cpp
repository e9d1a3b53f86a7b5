#include "engine/fleet/scheduler_exchange.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/time_shift.h"

namespace gpumend {

std::optional<Call> SchedulerExchange::end(std::uint64_t id) {
  if (!call_ || call_->id != id) return std::nullopt;
  return std::exchange(call_, std::nullopt);
}

bool SchedulerExchange::give_up_overdue_call(Time now) {
  if (!call_ || now < call_->expires) return false;
  call_.reset();
  return true;
}

void SchedulerExchange::mark_call_stale() {
  if (call_) call_->stale = true;
}

bool SchedulerExchange::may_restate(const std::string& reason, Time now, Duration pause) {
  if (reason == restated_ && now < restated_at_ + pause) return false;
  restated_ = reason;
  restated_at_ = now;
  return true;
}

void SchedulerExchange::take_status(NodeStatus status, Time now,
                                    const std::function<Duration(const NodeName&)>& wait_of,
                                    const std::function<void(Job&)>& complete) {
  status_ = std::move(status);
  last_read_ = now;
  error_.clear();
  own_jobs_ = status_.jobs.size();
  neighbours_wait_ = {};
  for (const NeighbourStatus& neighbour : status_.neighbours) {
    for (const Job& job : neighbour.jobs) {
      if (std::ranges::count(status_.jobs, job.id, &Job::id) > 0) continue;
      status_.jobs.push_back(job);
      neighbours_wait_ = std::max(neighbours_wait_, wait_of(neighbour.node));
    }
    status_.bystanders.insert(status_.bystanders.end(), neighbour.bystanders.begin(), neighbour.bystanders.end());
    std::ranges::copy(neighbour.eviction_losses, std::back_inserter(status_.eviction_losses));
    std::ranges::copy(neighbour.bystander_losses, std::back_inserter(status_.bystander_losses));
  }
  for (Job& job : status_.jobs) complete(job);
}

void SchedulerExchange::forget_status() {
  error_.clear();
  status_ = {};
}

void SchedulerExchange::shift_times(Duration by) {
  shift(by, next_read_, restated_at_, last_read_);
  if (call_) shift(by, call_->expires);
}

}  // namespace gpumend
