#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "platform/clock.h"

namespace gpumend {

// Runs jobs in order on threads that it starts as they are needed. Its destructor asks the running jobs to stop,
// waits for them, and drops the rest.
class Workers {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  // While jobs end quickly, `at_once` of them run. One that takes longer than `patience` gives its place to two
  // others, so that even hundreds that hang are soon out of the way.
  struct Pace {
    std::size_t at_once = 0;
    Duration patience{};
    std::size_t most = 0;  // threads
  };

  explicit Workers(std::size_t most) : pace_{.at_once = most, .most = most} {}
  explicit Workers(Pace pace) : pace_(pace) {}
  ~Workers();

  void run(Job job);
  // For a running job to call: it keeps its place for this long from now, in place of `patience`.
  void keep_place(Duration time);

 private:
  void work(const std::stop_token& stop);
  // These two need the lock.
  void call_a_thread();
  // When the next job may start, if none ends before.
  [[nodiscard]] Instant next_room() const;

  Pace pace_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Job> jobs_;
  std::map<std::thread::id, Instant> running_;  // until when each keeps its place
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace gpumend
