#include "policy/learning.h"
#include "policy/lemons.h"
#include "support/support.h"

namespace gpumend {
namespace {

class Experience : public testing::Test {
 protected:
  void add(int times, Action cure, const std::vector<Action>& failed = {}, const std::string& model = "") {
    for (int i = 0; i < times; ++i) {
      ++id;
      for (const Action action : failed)
        record.record({signature, model}, id, action, false, action == Action::gpu_reset ? 1min : 15min);
      record.record({signature, model}, id, cure, true, 20min);
    }
  }
  std::vector<Action> ladder(const std::string& model = "", bool explores = false) {
    return best_ladder({signature, model}, rungs, explores, record, executors, policy);
  }
  bool earned() { return record.trust("s", Action::reboot, policy.earned).earned; }

  std::vector<Action> rungs{Action::reboot, Action::power_cycle, Action::reprovision, Action::ticket};
  Executors executors{{Action::gpu_reset, 5min}, {Action::reboot, 20min}, {Action::power_cycle, 20min}};
  std::string signature = "s";
  TrackRecord record;
  Policy policy;
  std::uint64_t id = 0;
};

TEST_F(Experience, EarnsAutonomyAfterElevenCuresAndLosesItToARelapse) {
  add(10, Action::reboot);
  EXPECT_FALSE(earned());
  add(1, Action::reboot);
  EXPECT_TRUE(earned());
  EXPECT_NEAR(record.trust("s", Action::reboot, policy.earned).lower_bound, 0.8026, 0.0001);
  record.relapse({"s", ""}, id);
  EXPECT_FALSE(earned());
}

TEST_F(Experience, LosesEvenALongRecordsAutonomyToTwoFailuresInARow) {
  add(50, Action::reboot);
  add(1, Action::power_cycle, {Action::reboot});
  EXPECT_TRUE(earned());
  add(1, Action::power_cycle, {Action::reboot});
  EXPECT_FALSE(earned());
}

TEST_F(Experience, KeepsARungThatMostlyWorks) {
  add(4, Action::power_cycle, {Action::reboot});
  add(6, Action::reboot);
  EXPECT_THAT(ladder(), ElementsAre(Action::reboot, Action::power_cycle, Action::ticket));
}

TEST_F(Experience, LeavesOutAFailingRungOnlyOnTheModelWhereItFails) {
  add(5, Action::power_cycle, {Action::reboot}, "h100");
  EXPECT_THAT(ladder("h100"), ElementsAre(Action::power_cycle, Action::ticket));
  EXPECT_EQ(ladder("a100").front(), Action::reboot);
  policy.learning.enabled = false;
  EXPECT_EQ(ladder("h100").front(), Action::reboot);
}

TEST_F(Experience, KeepsALongShotThatIsCheapEnough) {
  policy.validation.soak = 0s;
  rungs = {Action::gpu_reset, Action::reboot, Action::ticket};
  record.record({"s", ""}, ++id, Action::gpu_reset, true, 1min);
  record.record({"s", ""}, ++id, Action::gpu_reset, true, 1min);
  add(8, Action::reboot, {Action::gpu_reset});
  EXPECT_EQ(ladder().front(), Action::gpu_reset) << "a minute, for one chance in five of saving twenty";
}

TEST_F(Experience, OfOtherSignaturesCountsAgainstAWipeButNotAgainstTheCatalogsFirstAnswer) {
  executors[Action::reprovision] = 45min;
  rungs = {Action::reboot, Action::reprovision, Action::ticket};
  add(30, Action::ticket, {Action::reboot, Action::reprovision});
  signature = "never seen";
  EXPECT_THAT(ladder(), ElementsAre(Action::reboot, Action::ticket));
  add(1, Action::reprovision, {Action::reboot});
  EXPECT_EQ(ladder(), rungs) << "one cure of its own outweighs the rest";
}

TEST_F(Experience, ExploresWithEveryRungButALaterWipe) {
  executors[Action::reprovision] = 45min;
  add(100, Action::ticket, {Action::reboot, Action::power_cycle, Action::reprovision});
  EXPECT_THAT(ladder("", true), ElementsAre(Action::reboot, Action::power_cycle, Action::ticket));
}

TEST_F(Experience, DropsARungWhoseFailuresSlipThroughValidationAndStrikeJobs) {
  rungs = {Action::reboot, Action::ticket};
  const Track track{.signature = "s", .tickets = 100};
  const auto play = [&](std::uint64_t back_after_ticket) {
    Track start = track;
    start.back_after_ticket = back_after_ticket;
    record = TrackRecord({start});
    for (int i = 0; i < 100; ++i) {
      add(1, Action::reboot);
      if (i % 10 < 8) record.relapse({"s", ""}, id);
    }
    return ladder().front();
  };
  EXPECT_EQ(play(0), Action::ticket);
  EXPECT_EQ(play(80), Action::reboot) << "it is back as often after a technician's work";
  policy.learning.interruption = 0s;
  EXPECT_EQ(play(0), Action::reboot);
}

TEST(Lemons, AreFoundByNodeAndByPartButNotInASharedOutage) {
  const Time now(1000 * 24h);
  const Policy policy;
  std::vector<Fault> faults;
  for (int day = 1; day <= 3; ++day) {
    faults.push_back({node_named("sour"), now - day * 24h, "a"});
    faults.push_back({node_named(fmt::format("host{}", day)), now - day * 24h, "b", "travelling"});
    faults.push_back({node_named("old"), now - day * 20 * 24h, "a"});
    faults.push_back({node_named("unlucky"), now - day * 24h, "a"});
  }
  const Breaker outage{.nodes = {node_named("unlucky")}, .opened = now - 24h, .last_fault = now - 24h};
  const auto lemons = find_lemons(faults, {&outage, 1}, [&](const NodeName&) -> const Policy& { return policy; }, now);
  ASSERT_EQ(lemons.size(), 2U);
  EXPECT_EQ(lemons[0].name, "sour");
  EXPECT_THAT(lemons[1].summary, HasSubstr("on host1, host2, host3"));
}

}  // namespace
}  // namespace gpumend
