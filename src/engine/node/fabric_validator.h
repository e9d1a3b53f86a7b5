#pragma once

#include "engine/fleet/fabric/fabric.h"
#include "engine/node/cordoning.h"
#include "engine/node/node_case.h"
#include "engine/repair/target.h"

namespace gpumend {

// Has the fabric vouch for a node that was out for a network fault: first a survey, and then a sweep if only sweeps
// could have found the fault.
class FabricValidator : NodePart {
 public:
  FabricValidator(const NodePart& node, Node& whole, Fabric& fabric, NodeCase& incident, Cordoning& cordoning)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        surveys_(fabric.surveys),
        sweeps_(fabric.sweeps),
        watch_(fabric.watch),
        optics_(fabric.optics),
        case_(incident),
        cordoning_(cordoning) {}

  // Whether the fabric has any say in this incident.
  [[nodiscard]] bool has_a_say() const;
  // A technician has worked on the node's cables, so their old counters and optics say nothing.
  void forget_old_readings();
  // Call it at each report, once the node's own checks and its soak have passed.
  [[nodiscard]] ValidationResult judge();

  // Reserves the node and then lifts its cordon, one step at each read of the scheduler.
  void make_way_for_sweep();
  // Takes a read of a node whose cordon was lifted for a sweep. Returns whether the cordon is still lifted.
  [[nodiscard]] bool wait_for_sweep();
  // The node is back in service. If no sweep has vouched for its network, it gets one when it is next idle.
  void node_returned();
  // A network fault may be a switch's, so a new incident asks for a survey.
  void ask_for_survey_if_awaited();

 private:
  // What only sweeps could find, only sweeps can show to be gone.
  [[nodiscard]] bool needs_sweep() const;

  SchedulerExchange& scheduler_;
  SurveySchedule& surveys_;
  SweepSchedule& sweeps_;
  LinkWatch& watch_;
  OpticsReadings& optics_;
  NodeCase& case_;
  Cordoning& cordoning_;
};

}  // namespace gpumend
