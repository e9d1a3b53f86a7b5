#pragma once

#include <sys/eventfd.h>

#include <future>
#include <optional>
#include <thread>

#include "platform/file.h"

namespace gpumend {

// Runs one slow job at a time on another thread. A poll loop can wait for the job to end.
template <class T>
class BackgroundTask {
 public:
  [[nodiscard]] bool busy() const { return result_.valid(); }
  [[nodiscard]] int descriptor() const { return ended_.get(); }

  // `job` takes a stop token, which the destructor triggers.
  template <class Job>
  void start(Job job) {
    std::promise<T> promise;
    result_ = promise.get_future();
    thread_ =
        std::jthread([this, job = std::move(job), promise = std::move(promise)](const std::stop_token& stop) mutable {
          promise.set_value(job(stop));
          ::eventfd_write(ended_.get(), 1);
        });
  }

  // Asks the job to stop. Its result must still be collected with `take`.
  void cancel() { thread_.request_stop(); }

  [[nodiscard]] std::optional<T> take() {
    eventfd_t count = 0;
    if (::eventfd_read(ended_.get(), &count) != 0) return std::nullopt;
    thread_.join();
    return result_.get();
  }

 private:
  Descriptor ended_{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::future<T> result_;
  std::jthread thread_;
};

}  // namespace gpumend
