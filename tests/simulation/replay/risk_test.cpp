#include "simulation/replay/risk.h"

#include <cmath>
#include <random>

#include "support/support.h"

namespace gpumend::replay {
namespace {

TEST(Risk, OfAMonthAtOnePercentAYear) {
  const FailureRate rate = must(parse_rate("1%"));
  EXPECT_NEAR(assess_risk({1024, 30 * 24h}, rate).chance, 0.57, 0.005);
  EXPECT_NEAR(assess_risk({256, 30 * 24h}, rate).chance, 0.19, 0.005);
  EXPECT_NEAR(assess_risk({1024, 30 * 24h}, rate).hours_to_failure, 8760 / 10.24, 1e-9);
}

TEST(Risk, NoOtherCheckpointIntervalDoesBetterThanTheBest) {
  const FailureRate rate = must(parse_rate("17%"));
  JobPlan job{16384, 30 * 24h};
  const Risk best = assess_risk(job, rate);
  EXPECT_NEAR(best.best_checkpoint_hours, std::sqrt(2 * best.hours_to_failure / 60), 0.02) << "Young's estimate";
  for (const Duration every : {1min, 17min, 21min, 300min}) {
    job.checkpoint_every = every;
    EXPECT_LT(assess_risk(job, rate).goodput, best.best_goodput);
  }
}

TEST(Risk, AShortJobNeedsNoCheckpoint) {
  const Risk risk = assess_risk({8, 1h, 10min}, must(parse_rate("1%")));
  EXPECT_EQ(risk.best_checkpoint_hours, 1);
  EXPECT_NEAR(risk.best_goodput, 1, 1e-4);
  EXPECT_NEAR(assess_risk({8, 1h, 10min, 10min, 30min}, must(parse_rate("1%"))).goodput, 60.0 / 70, 1e-4);
}

TEST(Risk, GoodputAgreesWithAJobThatIsPlayedOut) {
  const Risk risk = assess_risk({16384, 30 * 24h, 6min, 30min, 1h}, must(parse_rate("17%")));
  std::seed_seq seed{1};
  std::mt19937_64 dice(seed);
  std::exponential_distribution<double> life(1 / risk.hours_to_failure);
  double spent = 0;
  double saved = 0;
  for (int failures = 0; failures < 200'000; ++failures) {
    const double lasts = life(dice);
    spent += lasts;
    saved += std::floor(std::max(0.0, lasts - 0.5) / 1.1);
  }
  EXPECT_NEAR(risk.goodput, saved / spent, 0.003);
}

TEST(Risk, ACountedRateHasPoissonsInterval) {
  const FailureRate ten = counted_rate(10, 1000, 365 * 24h);
  EXPECT_DOUBLE_EQ(ten.mean, 0.01);
  EXPECT_NEAR(ten.low, 0.004795, 1e-6);
  EXPECT_NEAR(ten.high, 0.018390, 1e-6);
  EXPECT_NEAR(counted_rate(0, 1000, 365 * 24h).mean, 0.003689, 1e-6) << "none so far is not never";
}

TEST(Risk, ARateThatCouldMeanTwoThingsIsRefused) {
  EXPECT_DOUBLE_EQ(must(parse_rate("0.01")).mean, 0.01);
  EXPECT_THAT(error_of(parse_rate("1")), HasSubstr("could mean 1% or 100%"));
  for (const char* text : {"", "%", "0", "-1%", "nan", "often"}) EXPECT_FALSE(parse_rate(text)) << text;
}

}  // namespace
}  // namespace gpumend::replay
