#pragma once

#include "engine/link/test_conclusions.h"

namespace gpumend {

// Runs tests of the fabric. A test is rounds of sweeps on whatever nodes are idle, and one test runs at a time.
class FabricTests : FabricPart {
 public:
  FabricTests(const FabricPart& base, OpenTests& tests, SweepSchedule& schedule, TestConclusions& conclusions)
      : FabricPart(base), tests_(tests), schedule_(schedule), conclusions_(conclusions) {}

  // The controller has just started.
  void resume();
  void reconfigure();
  void tend();

  [[nodiscard]] Reply ask_for(const event::TestFabric& event);
  void take(const event::JobUnexplained& event);
  void take(const event::IdleFound& event);
  void take(const event::Swept& event);

 private:
  void begin_test(const std::vector<IdleNode>& idle);
  void next_round(RunningTest& running, const std::vector<IdleNode>& idle);
  void launch(RunningTest& running);
  // After a restore, a node may be reserved for a sweep that the backup did not know of. It keeps the reservation until
  // a sweep has passed.
  void find_unknown_reservations(const std::vector<IdleNode>& idle);

  OpenTests& tests_;
  SweepSchedule& schedule_;
  TestConclusions& conclusions_;
};

}  // namespace gpumend
