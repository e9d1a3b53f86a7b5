#pragma once

#include <functional>
#include <future>
#include <memory>

#include "probe/device.h"

// A call to the driver of a sick GPU may never return, and cannot be interrupted. So calls are made on other threads,
// which are left behind if they miss their deadline.
namespace gpumend::probe {

// A thread that makes one call at a time.
class Caller {
 public:
  Caller();
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  // Returns or throws what `work` does, or throws Hang, after which the Caller must not be used. `work` may outlive
  // this call, so it must own all that it uses.
  template <class Work>
  auto call(const std::string& what, double seconds, Work work) {
    using Returned = std::invoke_result_t<Work&>;
    const auto task = std::make_shared<std::packaged_task<Returned()>>(std::move(work));
    std::future<Returned> done = task->get_future();
    start([task] { (*task)(); });
    // The wait is split into parts, so that a suspension of the whole process uses up one part at most.
    constexpr int parts = 20;
    for (int part = 0; part < parts; ++part) {
      if (done.wait_for(std::chrono::duration<double>(seconds / parts)) == std::future_status::ready) return done.get();
    }
    throw missed(what, seconds);
  }

 private:
  struct Inbox;

  void start(std::function<void()> job);
  [[nodiscard]] static Hang missed(const std::string& what, double seconds);

  std::shared_ptr<Inbox> inbox_;
};

// Starting the driver, opening a GPU and allocating get this many times the deadline of a step on a GPU.
constexpr double setup_factor = 3;

// What the devices of one process know of each other's hangs.
class HangLog {
 public:
  void add(Result hang, bool in_setup);
  [[nodiscard]] Results all() const;
  [[nodiscard]] bool any_outside_setup() const;

  // Set once the driver has stopped allocating for sound devices, because of one that hung.
  std::atomic<bool> driver_stuck = false;

 private:
  mutable std::mutex mutex_;
  Results hangs_;
  bool outside_setup_ = false;
};

// The same device, but each of its calls throws Hang after `seconds`. Once any device of the log has hung, none frees
// its memory, because that waits for all of them.
[[nodiscard]] std::shared_ptr<Device> with_deadline(std::shared_ptr<Device> device, double seconds,
                                                    std::shared_ptr<HangLog> log);

}  // namespace gpumend::probe
