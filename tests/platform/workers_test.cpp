#include "platform/workers.h"

#include <atomic>
#include <future>
#include <latch>

#include "support/support.h"

namespace gpumend {
namespace {

TEST(Workers, GetPastJobsThatHang) {
  std::promise<void> ran;
  Workers workers({.at_once = 2, .patience = 1ms, .most = 64});
  for (int i = 0; i < 40; ++i) workers.run([](const std::stop_token& stop) { sleep_for(1h, stop); });
  workers.run([&](const std::stop_token&) { ran.set_value(); });
  EXPECT_EQ(ran.get_future().wait_for(60s), std::future_status::ready);
}

TEST(Workers, RunNoMoreAtOnceWhileTheyHavePatience) {
  std::atomic<int> running = 0;
  std::atomic<bool> too_many = false;
  std::latch done(200);
  Workers workers({.at_once = 3, .patience = 1h, .most = 64});
  for (int i = 0; i < 200; ++i) {
    workers.run([&](const std::stop_token& stop) {
      if (++running > 3) too_many = true;
      sleep_for(1ms, stop);
      --running;
      done.count_down();
    });
  }
  done.wait();
  EXPECT_FALSE(too_many);
}

}  // namespace
}  // namespace gpumend
