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

// The controller's machine restarts. Nothing shows whether a day has passed, or the clock was set by a day.
class UnmeasuredAbsence : public Rig {
 protected:
  void come_back_a_day_later() {
    now += 24h;
    must(send(event::ClockStepped{.by = 24h, .certain = false}));
    start();
  }
};

TEST_F(UnmeasuredAbsence, ARebootKeepsItsTimeAndTheRecordSaysWhenItBegan) {
  machines["n1"].obeys = false;
  start();
  log("n1", off_bus);
  pass(5min);
  const NodeRecord before = stored.nodes.at(node_named("n1"));
  come_back_a_day_later();
  const NodeRecord after = stored.nodes.at(node_named("n1"));
  ASSERT_TRUE(before.incident && after.incident);
  EXPECT_EQ(after.outage, before.outage);
  EXPECT_EQ(after.faults, before.faults);
  EXPECT_EQ(after.incident->opened, before.incident->opened);
  EXPECT_EQ(after.incident->repair, before.incident->repair);
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  pass(3min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
}

TEST_F(UnmeasuredAbsence, APauseKeepsItsStartAndItsLengthButAMuteEnds) {
  start();
  const Time paused = now;
  must(send(event::Suspend{.scope = "fleet", .length = 30min, .by = alice}));
  must(send(event::MuteSignature{"gpu-off-bus", 30min, alice}));
  come_back_a_day_later();
  EXPECT_EQ(engine->suspensions(now).at(0).from, paused);
  EXPECT_EQ(engine->suspensions(now).at(0).until, paused + 24h + 30min);
  EXPECT_THAT(engine->mutes(now), IsEmpty());
}

}  // namespace
}  // namespace gpumend
