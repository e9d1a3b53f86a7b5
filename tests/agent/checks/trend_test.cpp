#include "detect/diagnosis/trend.h"

#include "support/support.h"

namespace gpumend {
namespace {

// Two ports, looked at as often as the test says.
class Watching : public testing::Test {
 protected:
  Watching() { ports.resize(2, {4, 400}); }

  struct Port {
    double state;
    double rate;
    double physical = 5;
  };

  CheckResult look(Duration later = 1s) {
    Sample sample{.findings = {.file = "ports", .sources = {"sysfs"}, .signals = seen, .problems = problems},
                  .gauges = gauges};
    for (std::size_t i = 0; i < ports.size(); ++i) {
      sample.findings.readings.push_back({.part = port(i),
                                          .facts = {{Measure::port_state, {ports[i].state}},
                                                    {Measure::port_rate, {ports[i].rate}},
                                                    {Measure::physical_state, {ports[i].physical}},
                                                    {Measure::infiniband, {1}}}});
    }
    return trend.take(sample, now += later, starting);
  }

  std::vector<std::string> faults(Duration later = 1s) {
    std::vector<std::string> all;
    for (const Signal& each : look(later).signals) all.push_back(each.signature);
    return all;
  }

  void outage(int seconds) {
    ports[1].state = 1;
    for (int i = 0; i < seconds; ++i) look();
    ports[1].state = 4;
    look();
  }

  void count(const std::string& limit, double value) { gauges = {{limit, port(0), value}}; }
  [[nodiscard]] Component port(std::size_t index) const {
    return {.kind = ComponentKind::network, .name = prefix + std::to_string(index)};
  }

  Profile profile;
  TrendRules rules{&catalog(), &catalog().thresholds(), nullptr, nccl_transport_timeout(18)};
  Trend trend{rules, {}};
  std::string prefix = "mlx5_";
  std::vector<Port> ports;
  std::vector<Gauge> gauges;
  std::vector<Signal> seen;
  std::vector<std::string> problems;
  bool starting = false;
  Duration now = 1h;
};

TEST(TransportTimeout, IsNcclsFormula) {
  EXPECT_EQ(nccl_transport_timeout(18), 7516ms);
  EXPECT_EQ(nccl_transport_timeout(20), 30065ms);
}

TEST_F(Watching, AFaultThatOutlastsARepairIsNeverAPassInBetween) {
  seen = {{.signature = "filesystem-full"}};
  look();
  EXPECT_EQ(look(1min).outcome, CheckOutcome::fail);
  trend.forget();
  trend.forget_outages(now);
  EXPECT_EQ(look().outcome, CheckOutcome::unknown);
  EXPECT_EQ(look(1min).outcome, CheckOutcome::fail);
}

TEST_F(Watching, FiveShortFlapsAreAWarningAndOneLongOutageIsAFault) {
  count("link_downed", 0);
  look();
  for (int i = 1; i <= 5; ++i) {
    count("link_downed", i);
    outage(1);
  }
  EXPECT_THAT(faults(), ElementsAre("port-flapped"));
  trend.forget();
  trend.forget_outages(now);
  outage(9);
  EXPECT_THAT(faults(), ElementsAre("port-outage"));
  EXPECT_THAT(faults(1h), IsEmpty());
}

TEST_F(Watching, ShortOutagesAddUp) {
  look();
  for (int i = 0; i < 3; ++i) outage(2);
  EXPECT_THAT(faults(), IsEmpty());
  outage(2);
  EXPECT_THAT(look().detail, HasSubstr("4 outages within 1h, 8.0 s in all and 2.0 s at the longest"));
}

TEST_F(Watching, APortThatWasActiveIsDownOnceNcclHasGivenUp) {
  look();
  ports[1].state = 1;
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_TRUE(trend.unsettled());
  EXPECT_THAT(faults(8s), ElementsAre("port-down"));
  EXPECT_FALSE(trend.unsettled());
  trend.forget();
  trend.forget_outages(now);
  look();
  EXPECT_THAT(faults(8s), ElementsAre("port-down")) << "a repair must not make it pass for a spare";
}

TEST_F(Watching, APortThatWasNeverUpOrWasDisabledOrRenamedIsNoFault) {
  ports.push_back({1, 10, 2});
  look();
  ports[1] = {1, 10, 3};
  look();
  EXPECT_THAT(faults(1min), IsEmpty());
  ports[1] = {4, 400};
  prefix = "ibp";
  look();
  EXPECT_THAT(faults(1min), IsEmpty());
}

TEST_F(Watching, AProfileSaysWhetherOneLostRailMatters) {
  profile.figures[Expect::ports] = {1, "test"};
  rules.profile = &profile;
  trend = Trend(rules, {});
  look();
  outage(20);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(Watching, APortThatComesBackSlowerIsAFault) {
  look();
  ports[1].rate = 100;
  look();
  EXPECT_THAT(faults(1min), ElementsAre("port-slow"));
}

TEST_F(Watching, JudgesARiseAndNeverATotal) {
  count("symbol_error", 50'000);
  EXPECT_THAT(faults(), IsEmpty());
  count("symbol_error", 50'120);
  EXPECT_THAT(faults(10min), IsEmpty());
  count("symbol_error", 50'121);
  EXPECT_THAT(faults(10min), ElementsAre("port-errors-rising"));
  EXPECT_THAT(faults(50min), IsEmpty());
}

TEST_F(Watching, ACounterThatWasClearedCountsFromZero) {
  count("symbol_error", 50'000);
  look();
  count("symbol_error", 3);
  EXPECT_THAT(faults(), IsEmpty());
  count("symbol_error", 200);
  EXPECT_THAT(faults(), ElementsAre("port-errors-rising"));
}

TEST_F(Watching, SaysThatASaturatedCounterIsBlind) {
  count("link_downed", 255);
  const CheckResult result = look();
  EXPECT_EQ(result.outcome, CheckOutcome::pass);
  EXPECT_THAT(result.detail, HasSubstr("link_downed of port mlx5_0 is stuck at its maximum"));
}

TEST_F(Watching, SpreadsARiseOverTheGapBetweenLooks) {
  count("port_rcv_errors", 0);
  look();
  count("port_rcv_errors", 1000);
  EXPECT_THAT(faults(10min), IsEmpty());
}

TEST_F(Watching, ThrottlingMustLastAndMustStayAway) {
  const Signal hot{.signature = "gpu-overheating", .component = {.kind = ComponentKind::gpu, .name = "3"}};
  for (int minute = 0; minute < 11; ++minute) {
    seen = minute % 2 == 0 ? std::vector{hot} : std::vector<Signal>();
    EXPECT_THAT(faults(1min), IsEmpty());
  }
  EXPECT_THAT(faults(1min), ElementsAre("gpu-overheating"));
  seen.clear();
  look();
  EXPECT_THAT(faults(9min), ElementsAre("gpu-overheating"));
  EXPECT_THAT(faults(1min), IsEmpty());
}

TEST_F(Watching, NeitherABlindLookNorARestartClearsAFault) {
  count("symbol_error", 0);
  look();
  count("symbol_error", 500);
  seen = {{.signature = "gpu-reset-required"}};
  EXPECT_EQ(faults().size(), 2);
  trend = Trend(rules, TrendState(trend.state()));
  seen.clear();
  problems = {"it cannot be read"};
  EXPECT_EQ(faults().size(), 2);
  problems.clear();
  EXPECT_THAT(faults(), ElementsAre("port-errors-rising"));
}

TEST_F(Watching, WhatIsNormalAtStartUpIsNeitherAPassNorAFault) {
  seen = {{.signature = "fabric-not-ready"}};
  starting = true;
  look();
  EXPECT_EQ(look(4min).outcome, CheckOutcome::unknown);
  starting = false;
  EXPECT_EQ(look(1min).outcome, CheckOutcome::fail);
}

TEST_F(Watching, AQuietNodeChangesNothingThatIsSaved) {
  count("symbol_error", 7);
  look();
  const TrendState before = trend.state();
  look(1h);
  EXPECT_EQ(trend.state(), before);
}

}  // namespace
}  // namespace gpumend
