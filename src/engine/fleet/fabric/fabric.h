#pragma once

#include <deque>

#include "engine/fleet/fabric/fabric_map.h"
#include "engine/fleet/fabric/link_incidents.h"
#include "engine/fleet/fabric/optics.h"
#include "engine/fleet/fabric/survey_schedule.h"
#include "engine/fleet/fabric/sweep_coverage.h"
#include "engine/fleet/fabric/sweep_schedule.h"
#include "fabric/link_watch.h"
#include "fabric/locator.h"

namespace gpumend {

// The `file` of a signal that a survey or a sweep, and not its agent, raised on a node.
constexpr std::string_view from_fabric = "fabric";

struct RunningTest {
  FabricTest test;
  Locator locator;
  bool routine = false;  // a periodic test, of which only failures go into the history
  Time began;
  Time round_ended;
  std::map<NodeName, IdleNode> idle;  // at the start of this round
  std::deque<Pair> waiting;
  std::map<std::uint64_t, std::pair<Pair, Time>> out;  // the sweeps under way, each with its deadline
  std::vector<SweepVerdict> verdicts;                  // as stored, in the locator's order
  std::string last_blank;                              // why a sweep had no result
};

// The tests of the fabric that have not ended.
struct OpenTests {
  std::deque<FabricTest> queue;
  std::optional<RunningTest> running;
  std::set<NodeName> unknown_reservations;  // nodes that carry gpumend's reservation, of which it has no record
};

// All that the engine holds about the fabric, in parts. FabricStep shows who may change which. The links, incidents,
// tests and coverage are stored, and the rest is learnt again after a restart.
struct Fabric {
  FabricMap map;
  LinkWatch watch;
  OpticsReadings optics;
  SurveySchedule surveys;
  LinkIncidents incidents;
  SweepSchedule sweeps;
  SweepCoverage coverage;
  OpenTests tests;
  std::map<std::string, std::string> reported;  // nodes' troubled links, each with the boot in which its node was told
  std::map<std::string, Time> paged;            // when each kind of daily page last went out

  [[nodiscard]] const Links& links() const { return map.links(); }
  [[nodiscard]] const Graph& graph() const { return map.graph(); }
  // When there is next something to do. The greatest time means never.
  [[nodiscard]] Time wake() const {
    return std::min(surveys.wake().value_or(Time::max()), sweeps.wake().value_or(Time::max()));
  }
  // A hold has ended or a budget has room again. A link that waited for that goes on only at a survey.
  void wake_waiting_links() {
    if (incidents.any_may_be_held()) surveys.hurry();
  }
};

}  // namespace gpumend
