#include "controller/storage/clock_watch.h"

#include <gtest/gtest.h>

namespace gpumend {
namespace {

// Ten minutes pass by each clock, and the calendar is set an hour ahead as well.
class ClockGaps : public testing::Test {
 protected:
  const ClockReading then{Time(1000h), "boot", 5h, 2000h, 7};
  ClockReading now{Time(1001h + 10min), "boot", 5h + 10min, 2000h + 10min, 7};
};

TEST_F(ClockGaps, EitherClockAloneShowsTheStep) {
  ClockReading elsewhere = now;
  elsewhere.boot = "another";
  elsewhere.uptime = 5h + 1min;
  EXPECT_EQ(clock_gap(then, elsewhere).by, 1h);
  now.database_started = 8;
  now.database_time = 2000h + 1min;
  EXPECT_EQ(clock_gap(then, now).by, 1h);
  EXPECT_TRUE(clock_gap(then, now).measured);
}

TEST_F(ClockGaps, WhereTheyDisagreeTheShorterTimeCounts) {
  now.database_time += 1h;
  EXPECT_EQ(clock_gap(then, now).by, 1h);
  now.database_time = then.database_time + 1min;
  EXPECT_EQ(clock_gap(then, now).by, 1h + 9min);
}

TEST_F(ClockGaps, WithNoClockToTrustNoTimeHasPassed) {
  now.boot = "another";
  now.database_time = then.database_time - 1h;
  EXPECT_EQ(clock_gap(then, now).by, 1h + 10min);
  EXPECT_FALSE(clock_gap(then, now).measured);
}

TEST_F(ClockGaps, NoiseIsNoStep) {
  now.time = then.time + 10min + 30ms;
  EXPECT_EQ(clock_gap(then, now).by, Duration{});
}

}  // namespace
}  // namespace gpumend
