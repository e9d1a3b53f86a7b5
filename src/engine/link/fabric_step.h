#pragma once

#include "engine/link/fabric_tests.h"
#include "engine/link/surveys.h"

namespace gpumend {

// The fabric's share of one step of the engine, as NodeStep is a node's. Make one call, and then call `finish`.
class FabricStep {
 public:
  FabricStep(Fleet& fleet, Outputs& outputs)
      : fabric_(fleet.fabric),
        now_(outputs.now()),
        topology_(fleet, outputs),
        faults_(fleet, outputs, topology_),
        surveys_(fleet, outputs, topology_, faults_),
        tests_(fleet, outputs, topology_, faults_) {}

  void start() {
    faults_.resume();
    tests_.resume();
    reconfigure();
  }

  // The settings may have changed.
  void reconfigure() {
    fabric_.next_survey = now_;
    tests_.reconfigure();
  }

  // Does what the time calls for, and puts the changes into the step.
  void finish() {
    fabric_.wake.reset();
    surveys_.tend();
    tests_.tend();
    faults_.save_changes();
  }

  [[nodiscard]] LinkFaults& faults() { return faults_; }
  [[nodiscard]] Surveys& surveys() { return surveys_; }
  [[nodiscard]] FabricTests& tests() { return tests_; }

 private:
  Fabric& fabric_;
  Time now_;
  Topology topology_;
  LinkFaults faults_;
  Surveys surveys_;
  FabricTests tests_;
};

}  // namespace gpumend
