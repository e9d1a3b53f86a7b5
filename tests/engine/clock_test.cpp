// Waits measure the time that really passed, whatever the controller's clock is set to.

#include "engine/rig.h"

namespace gpumend {
namespace {

using testing::Contains;

class SteppedClock : public Rig, public testing::WithParamInterface<Duration> {
 protected:
  void step_clock() {
    now += GetParam();
    must(send(event::ClockStepped{GetParam()}));
  }
};

TEST_P(SteppedClock, ARebootGetsItsWholeTimeAndNoMore) {
  machines["n1"].obeys = false;
  start();
  log("n1", off_bus);
  pass(5min);
  step_clock();
  start();
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  pass(3min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
}

TEST_P(SteppedClock, ASoakLastsAsLongAsThePolicySays) {
  start();
  log("n1", off_bus);
  pass(2min);
  step_clock();
  pass(3min);
  EXPECT_EQ(state(), NodeState::validating);
  pass(3min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_P(SteppedClock, AJobKeepsItsGraceAndNoAgentSeemsSilent) {
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(1min);
  step_clock();
  must(send(event::Tick{}));
  pass(3min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  pass(2min);
  EXPECT_THAT(calls(), Contains("evict"));
  EXPECT_THAT(story(), Not(HasSubstr("silent")));
}

TEST_P(SteppedClock, APauseLastsForItsLength) {
  start();
  must(send(event::Suspend{.scope = "fleet", .length = 30min, .by = alice}));
  step_clock();
  log("n1", off_bus);
  pass(29min);
  EXPECT_THAT(calls(), IsEmpty());
  pass(2min);
  EXPECT_THAT(calls(), Contains("cordon"));
}

TEST_P(SteppedClock, ABookedWindowKeepsItsPlaceInTheCalendar) {
  start();
  const Time from = now + 48h;
  must(send(event::Suspend{SuspensionKind::maintenance, "fleet", from, 1h, alice}));
  step_clock();
  EXPECT_EQ(engine->suspensions(now).at(0).from, from);
}

INSTANTIATE_TEST_SUITE_P(ForwardAndBack, SteppedClock, testing::Values(Duration(1h), Duration(-1h), Duration(24h)));

}  // namespace
}  // namespace gpumend
