#include "platform/workers.h"

#include <algorithm>
#include <utility>

namespace gpumend {

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Workers::run(Job job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  call_a_thread();
}

void Workers::keep_place(Duration time) {
  const std::scoped_lock lock(mutex_);
  running_.at(std::this_thread::get_id()) = steady_clock() + time;
}

// Whichever thread takes the next job calls one for the job after it.
void Workers::call_a_thread() {
  if (closing_ || jobs_.empty()) return;
  if (running_.size() == threads_.size() && threads_.size() < pace_.most)
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  arrived_.notify_one();
}

Instant Workers::next_room() const {
  if (running_.size() < pace_.at_once) return Instant::min();
  std::vector<Instant> ends;
  ends.reserve(running_.size());
  for (const auto& [thread, end] : running_) ends.push_back(end);
  const auto decisive = ends.begin() + static_cast<std::ptrdiff_t>((ends.size() - pace_.at_once) / 2);
  std::ranges::nth_element(ends, decisive);
  return *decisive;
}

void Workers::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto may_start = [this] { return !jobs_.empty() && next_room() <= steady_clock(); };
  while (arrived_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    if (const Instant room = next_room(); !may_start()) {
      // Jobs come and go meanwhile, and one of them may give its place up sooner.
      arrived_.wait_until(lock, stop, std::min(room, steady_clock() + pace_.patience), may_start);
      continue;
    }
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    running_.emplace(std::this_thread::get_id(), steady_clock() + pace_.patience);
    call_a_thread();
    lock.unlock();
    std::exchange(job, nullptr)(stop);
    lock.lock();
    running_.erase(std::this_thread::get_id());
  }
}

}  // namespace gpumend
