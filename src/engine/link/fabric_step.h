#pragma once

#include "engine/link/fabric_tests.h"
#include "engine/link/surveys.h"

namespace gpumend {

// The fabric's share of one step of the engine, as NodeStep is a node's. Make one call, and then call `finish`.
class FabricStep {
 public:
  FabricStep(Fleet& fleet, Outputs& outputs)
      : fabric_(fleet.fabric),
        base_(fleet, outputs),
        topology_(base_, fabric_.map, fabric_.watch),
        faults_(base_,
                {fabric_.incidents, fabric_.surveys, fabric_.sweeps, fabric_.watch, fabric_.optics, fleet.budgets,
                 fleet.track_record},
                topology_),
        finder_(base_, fabric_.incidents, fabric_.reported, faults_),
        surveys_(base_, fabric_.surveys, fabric_.watch, fabric_.optics, topology_, finder_, faults_),
        conclusions_(base_, fabric_.tests, fabric_.coverage, fabric_.sweeps, fabric_.surveys, topology_, faults_),
        tests_(base_, fabric_.tests, fabric_.sweeps, conclusions_) {}

  void start() {
    faults_.resume();
    tests_.resume();
    reconfigure();
  }

  // The settings may have changed.
  void reconfigure() {
    surveys_.reconfigure();
    tests_.reconfigure();
  }

  // Does what the time calls for, and puts the changes into the step.
  void finish() {
    surveys_.tend();
    tests_.tend();
    faults_.save_changes();
  }

  [[nodiscard]] LinkFaults& faults() { return faults_; }
  [[nodiscard]] Surveys& surveys() { return surveys_; }
  [[nodiscard]] FabricTests& tests() { return tests_; }

 private:
  Fabric& fabric_;
  FabricPart base_;
  Topology topology_;
  LinkFaults faults_;
  FaultFinder finder_;
  Surveys surveys_;
  TestConclusions conclusions_;
  FabricTests tests_;
};

}  // namespace gpumend
