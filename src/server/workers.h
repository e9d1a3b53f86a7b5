#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace gpumend {

// Runs jobs in order on up to `most` threads, which it starts as they are needed. Its destructor asks the
// running jobs to stop, waits for them, and drops the rest.
class Workers {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  explicit Workers(std::size_t most) : most_(most) {}
  ~Workers();

  void run(Job job);

 private:
  void work(const std::stop_token& stop);

  std::size_t most_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Job> jobs_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace gpumend
