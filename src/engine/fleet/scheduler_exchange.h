#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/scheduler.h"

namespace gpumend {

// A call to the scheduler that is under way.
struct Call {
  enum class Kind : std::uint8_t {
    read,
    read_without_jobs,   // before the first cordon, which must be quick
    read_in_service,     // whether a silent node is reachable, or has a cordon that gpumend has forgotten
    read_membership,     // whether the scheduler still has the node, or has it again
    read_for_idle_test,  // before or during the test
    read_after_idle_test,
    cordon,
    secure_foreign_cordon,
    evict,
    uncordon,
    reserve,
    uncordon_for_sweep,
    unreserve,
  };
  std::uint64_t id = 0;
  Kind kind = Kind::read;
  Time expires;
  bool stale = false;  // the incident has moved to another phase since the call was made
};

// One node's exchange with the scheduler: the one call that may be under way, when to read next, and what the last read
// showed. None of it is stored, so after a restart the scheduler is read again before anything is written.
class SchedulerExchange {
 public:
  [[nodiscard]] const std::optional<Call>& call() const { return call_; }
  void begin(const Call& call) { call_ = call; }
  // Returns the call that this answer is for, or none if the answer is to a call that was given up.
  [[nodiscard]] std::optional<Call> end(std::uint64_t id);
  // Gives up a call that was not answered in time. Returns whether there was one.
  bool give_up_overdue_call(Time now);
  void mark_call_stale();

  [[nodiscard]] Time next_read() const { return next_read_; }
  void read_at(Time time) { next_read_ = time; }
  // Brings the next read forward to this time, if one is given and it is earlier.
  void read_by(std::optional<Time> time) { next_read_ = std::min(next_read_, time.value_or(Time::max())); }

  // Of the last call, if it failed.
  [[nodiscard]] const std::string& error() const { return error_; }
  void set_error(std::string error) { error_ = std::move(error); }

  // Whether to write this reason over the cordon's. A scheduler that does not take it is asked only now and then.
  [[nodiscard]] bool may_restate(const std::string& reason, Time now, Duration pause);

  // Its jobs are the node's own, followed by those of the neighbours that a repair would disturb.
  [[nodiscard]] const NodeStatus& status() const { return status_; }
  [[nodiscard]] Time last_read() const { return last_read_; }
  [[nodiscard]] std::size_t own_jobs() const { return own_jobs_; }
  // The longest that the neighbours' jobs may run on, by their own nodes' policies.
  [[nodiscard]] Duration neighbours_wait() const { return neighbours_wait_; }
  // `wait_of` gives a neighbour's wait for its jobs, and `complete` adds what gpumend itself knows of a job.
  void take_status(NodeStatus status, Time now, const std::function<Duration(const NodeName&)>& wait_of,
                   const std::function<void(Job&)>& complete);
  // The incident is over.
  void forget_status();

  // The clock was set.
  void shift_times(Duration by);

 private:
  std::optional<Call> call_;
  Time next_read_;
  std::string error_;
  std::string restated_;
  Time restated_at_;
  NodeStatus status_;
  Time last_read_;
  std::size_t own_jobs_ = 0;
  Duration neighbours_wait_{};
};

}  // namespace gpumend
