#include "fabric/results.h"

#include "support/support.h"

namespace gpumend {
namespace {

constexpr std::uint64_t mebibyte = 1U << 20U;

TestResults gathered(const Standards& standards) {
  ResultGatherer gatherer;
  for (const auto& [verdict, rate] :
       {std::pair{CheckOutcome::pass, 400.0}, {CheckOutcome::fail, 10.0}, {CheckOutcome::fail, 20.0}}) {
    SweepRecord sweep{.verdict = verdict};
    for (const std::uint64_t size : {2048U, 1U, 16U, 512U})
      sweep.result.payloads.push_back({.bytes = size * mebibyte, .bus_gbytes = size == 2048 ? rate : rate / 2});
    sweep.result.payloads.push_back({.collective = Collective::all_gather, .bytes = 4096 * mebibyte, .bus_gbytes = 1});
    gatherer.add(sweep);
  }
  return std::move(gatherer).finish(standards);
}

std::vector<double> floors(const TestResults& results) {
  std::vector<double> all;
  all.reserve(results.sizes.size());
  for (const TestResults::Size& size : results.sizes) all.push_back(size.floor.value_or(-1));
  return all;
}

TEST(TestResults, WithNoProfileTheFloorIsUnderWhatPassedAtTheSizesThatAreJudged) {
  const TestResults results = gathered({.tolerance = 0.25});
  EXPECT_THAT(floors(results), ElementsAre(-1, 150, 150, 300));
  EXPECT_EQ(results.groups.at(1).bus_gbytes, 10);
  EXPECT_EQ(results.profile, "");
}

TEST(TestResults, AProfileGivesItsStrictestFloorAtEachSize) {
  const TestResults results = gathered({.profile = catalog().profiles().at("h100")});
  EXPECT_THAT(floors(results), ElementsAre(-1, 50, -1, 350));
  EXPECT_EQ(results.profile, "h100");
}

}  // namespace
}  // namespace gpumend
