// The parts of the fabric's state, each by itself.

#include "engine/fleet/fabric/fabric.h"
#include "engine/fleet/incident_index.h"
#include "support/support.h"

namespace gpumend {
namespace {

constexpr Time dawn = Time(1000h);

// A survey that began at dawn has taken ten seconds. The next is due five minutes later.
SurveySchedule after_a_survey() {
  SurveySchedule schedule;
  schedule.begin({1, dawn, dawn + 1min});
  schedule.end(dawn + 10s, 5min, 1s);
  return schedule;
}

TEST(SurveyScheduleAlone, ASurveyVouchesOnlyForTheTimeAtWhichItBegan) {
  SurveySchedule schedule;
  schedule.begin({1, dawn, dawn + 1min});
  schedule.note_port_change(dawn + 5s);
  schedule.end(dawn + 10s, 5min, 1s);
  EXPECT_EQ(schedule.surveyed_from(), dawn);
  EXPECT_FALSE(schedule.shows_last_port_change());
}

TEST(SurveyScheduleAlone, NoHurryMakesSurveysTakeMoreThanHalfOfTheTime) {
  SurveySchedule schedule = after_a_survey();
  EXPECT_FALSE(schedule.is_due(dawn + 5min));
  schedule.hurry();
  EXPECT_FALSE(schedule.is_due(dawn + 19s));
  EXPECT_TRUE(schedule.is_due(dawn + 20s));
  EXPECT_EQ(schedule.wake(), dawn + 20s);
}

TEST(SurveyScheduleAlone, ARequestDuringASurveyGetsTheNextOne) {
  SurveySchedule schedule = after_a_survey();
  schedule.begin({2, dawn + 6min, dawn + 7min});
  schedule.set_wake(true);
  schedule.hurry();
  EXPECT_EQ(schedule.wake(), dawn + 7min) << "there is nothing to wake for until then";
  EXPECT_FALSE(schedule.is_due(dawn + 1h)) << "one runs at a time";
  schedule.end(dawn + 6min + 10s, 5min, 1s);
  EXPECT_TRUE(schedule.is_due(dawn + 6min + 20s));
}

TEST(SurveyScheduleAlone, AWaitKeepsItsLengthWhenTheClockIsSet) {
  SurveySchedule schedule = after_a_survey();
  schedule.shift_times(1h);
  EXPECT_FALSE(schedule.is_due(dawn + 1h + 5min));
  EXPECT_TRUE(schedule.is_due(dawn + 1h + 5min + 10s));
}

TEST(SweepScheduleAlone, ANodeThatIsNewlyWantedNeedNotRestButAskingAgainDoesNotHelp) {
  SweepSchedule schedule;
  const NodeName node = node_named("n1");
  schedule.note_attempt(node, dawn);
  schedule.want(node, "first", dawn);
  EXPECT_TRUE(schedule.has_rested(node, 1h, dawn));
  schedule.note_attempt(node, dawn);
  schedule.want(node, "second", dawn);
  EXPECT_FALSE(schedule.has_rested(node, 1h, dawn));
  EXPECT_EQ(*schedule.why_wanted(node), "first");
}

TEST(SweepCoverageAlone, OnlyTheLastSweepCountsAndOnlyIfItPassedLateEnough) {
  SweepCoverage coverage;
  EXPECT_FALSE(coverage.passed_since("node:n1", dawn));
  std::ignore = coverage.note("node:n1", dawn, true);
  EXPECT_TRUE(coverage.passed_since("node:n1", dawn));
  EXPECT_FALSE(coverage.passed_since("node:n1", dawn + 1s));
  std::ignore = coverage.note("node:n1", dawn + 1h, false);
  EXPECT_FALSE(coverage.passed_since("node:n1", dawn));
}

TEST(FabricMapAlone, TheGraphFollowsTheLinks) {
  const std::array stored{Link{.near = {"leaf1", "1"}, .far = {"spine1", "1"}}};
  FabricMap map(stored);
  EXPECT_NE(map.graph().find_link("leaf1:1"), Graph::none);
  map.set_links({});
  EXPECT_EQ(map.graph().find_link("leaf1:1"), Graph::none);
}

TEST(OpticsReadingsAlone, ForgettingALinkForgetsBothOfItsEndsAndNoOtherPort) {
  const Link link{.near = {"leaf1", "1"}, .far = {"spine1", "1"}};
  OpticsReadings optics;
  optics.take({.optics = {{"leaf1:1", "dim"}, {"spine1:1", "dim"}, {"leaf1:2", "bright"}}});
  optics.forget(link);
  EXPECT_EQ(optics.of(link.near), nullptr);
  EXPECT_EQ(optics.of(link.far), nullptr);
  EXPECT_NE(optics.of({"leaf1", "2"}), nullptr);
}

TEST(LinkIncidentsAlone, ASwitchStaysSuspectForAsLongAsItsFaultIsOpen) {
  LinkIncidents incidents;
  incidents.add({{.id = 1}, {.signature = "switch-down", .device = node_named("leaf1"), .switches = {"leaf1"}}});
  incidents.suspect("leaf2", "switch-failing");
  incidents.put_away_if_closed(1);
  incidents.reset_suspects();
  EXPECT_THAT(incidents.suspects(), ElementsAre(testing::Pair("leaf1", "switch-down")));

  incidents.edit(1).closed = dawn;
  incidents.put_away_if_closed(1);
  incidents.reset_suspects();
  EXPECT_THAT(incidents.suspects(), IsEmpty());
  EXPECT_THAT(incidents.open(), IsEmpty());
  EXPECT_EQ(incidents.last_closed().at("leaf1").signature, "switch-down");
}

TEST(IncidentIndexAlone, ARepairLeadsToItsTargetEvenIfANodeAndASwitchShareAName) {
  NodeRecord node{.name = node_named("twin")};
  node.incident.emplace().repair = Repair{.id = 1, .node = node.name};
  const LinkIncident link{{.id = 7, .repair = Repair{.id = 2, .node = node.name}}, {.device = node.name}};
  IncidentIndex index;
  index.add(node);
  index.add(link);
  EXPECT_EQ(index.open_repairs().at(1), TargetId(node.name));
  EXPECT_EQ(index.open_repairs().at(2), TargetId(FabricFaultId{7}));
  index.remove(link);
  EXPECT_FALSE(index.open_repairs().contains(2));
}

}  // namespace
}  // namespace gpumend
