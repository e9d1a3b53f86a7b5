#pragma once

#include "engine/link/link_faults.h"

namespace gpumend {

// What follows from a test of the fabric: its outcome, the coverage that it gives, and the faults that it has found.
class TestConclusions : FabricPart {
 public:
  TestConclusions(const FabricPart& base, OpenTests& tests, SweepCoverage& coverage, SweepSchedule& schedule,
                  SurveySchedule& surveys, Topology& topology, LinkFaults& faults)
      : FabricPart(base),
        tests_(tests),
        coverage_(coverage),
        schedule_(schedule),
        surveys_(surveys),
        topology_(topology),
        faults_(faults) {}

  // Ends the running test.
  void conclude(RunningTest& running);
  void end_test(FabricTest test, FabricTestState state, const std::string& outcome);
  // The node's reservation was not on record. The node now ends it like any other of its own.
  void take_back_reservation(const NodeName& name);

 private:
  // The coverage is dated at the test's start, so that it vouches for no repair that came after that.
  void take_coverage(const RunningTest& running);
  void take_finding(const FabricTest& test, const Finding& finding);

  OpenTests& tests_;
  SweepCoverage& coverage_;
  SweepSchedule& schedule_;
  SurveySchedule& surveys_;
  Topology& topology_;
  LinkFaults& faults_;
};

}  // namespace gpumend
