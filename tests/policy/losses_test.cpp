#include "policy/losses.h"

#include <gmock/gmock.h>

#include "support/support.h"

namespace gpumend {
namespace {

constexpr Time start = Time(std::chrono::sys_days(std::chrono::year(2026) / 3 / 10));

TEST(Losses, CountOnlyIdleHoursInsideThePeriod) {
  const std::vector<Outage> outages{
      {.signature = "a", .gpus = 8, .began = start - 5h, .idle = start - 5h, .ended = start + 1h, .returned = true},
      {.signature = "b", .gpus = 4, .began = start + 1h, .idle = start + 90min},
      {.signature = "a", .gpus = 2, .began = start + 2h, .ended = start + 3h, .returned = true},
      {.signature = "retired", .gpus = 1, .began = start, .idle = start, .ended = start + 1h},
      {.signature = "earlier", .gpus = 8, .began = start - 9h, .idle = start - 9h, .ended = start - 8h}};
  const Losses losses = count_losses(outages, start, start + 4h, 2);
  EXPECT_DOUBLE_EQ(losses.gpu_hours, 8 + 10 + 1);
  ASSERT_EQ(losses.steps.size(), 2);
  EXPECT_DOUBLE_EQ(losses.steps[0].gpus_out, 4 + 2 + 0.5);
  EXPECT_DOUBLE_EQ(losses.steps[0].gpu_hours, 8 + 2 + 1);
  EXPECT_DOUBLE_EQ(losses.steps[1].gpus_out, 4 + 1);
  ASSERT_EQ(losses.causes.size(), 3);
  EXPECT_EQ(losses.causes[0].signature, "b");
  EXPECT_EQ(losses.causes[1].outages, 2);
  EXPECT_EQ(losses.returns, 2);
  EXPECT_EQ(losses.p90_hours_to_repair, 6);
}

TEST(Losses, APeriodTooShortToPartHasNoEmptyStep) {
  const std::vector<Outage> outages{{.gpus = 8, .began = start, .idle = start}};
  EXPECT_TRUE(count_losses(outages, start, start, 120).steps.empty());
  const Losses losses = count_losses(outages, start, start + 3ms, 120);
  ASSERT_EQ(losses.steps.size(), 3);
  EXPECT_DOUBLE_EQ(losses.steps[2].gpus_out, 8);
  EXPECT_FALSE(losses.median_hours_to_repair);
}

}  // namespace
}  // namespace gpumend
