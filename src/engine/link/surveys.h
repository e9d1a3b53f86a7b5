#pragma once

#include "engine/link/fault_finder.h"

namespace gpumend {

// Asks for surveys of the fabric, and passes each on: to the topology, to the search for faults, and to the open
// faults. Whatever touches a port is decided as a survey arrives, and so on fresh facts.
class Surveys : FabricPart {
 public:
  Surveys(Fleet& fleet, Outputs& outputs, Topology& topology, LinkFaults& faults)
      : FabricPart(fleet, outputs), topology_(topology), faults_(faults), finder_(fleet, outputs, faults) {}

  void tend();
  void take(const event::Surveyed& event);

 private:
  Topology& topology_;
  LinkFaults& faults_;
  FaultFinder finder_;
};

}  // namespace gpumend
