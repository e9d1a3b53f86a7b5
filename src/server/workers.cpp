#include "server/workers.h"

namespace gpumend {

Workers::~Workers() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Workers::run(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    if (idle_ < jobs_.size() && threads_.size() < most_) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }
  arrived_.notify_one();
}

void Workers::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_;
    arrived_.wait(lock, stop, [&] { return !jobs_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job(stop);
  }
}

}  // namespace gpumend
