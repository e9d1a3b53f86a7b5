#pragma once

#include "engine/link/fault_finder.h"

namespace gpumend {

// Asks for surveys of the fabric, and passes each on: to the topology, to the search for faults, and to the open
// faults. Whatever touches a port is decided as a survey arrives, and so on fresh facts.
class Surveys : FabricPart {
 public:
  Surveys(const FabricPart& base, SurveySchedule& schedule, LinkWatch& watch, OpticsReadings& optics,
          Topology& topology, FaultFinder& finder, LinkFaults& faults)
      : FabricPart(base),
        schedule_(schedule),
        watch_(watch),
        optics_(optics),
        topology_(topology),
        finder_(finder),
        faults_(faults) {}

  void reconfigure() { schedule_.start_afresh(now_); }
  void tend();
  void take(const event::Surveyed& event);

 private:
  void begin_survey();
  // While either holds, the next survey does not wait its usual time.
  [[nodiscard]] bool any_link_is_coming_up() const;
  [[nodiscard]] bool any_trouble_is_new() const;

  SurveySchedule& schedule_;
  LinkWatch& watch_;
  OpticsReadings& optics_;
  Topology& topology_;
  FaultFinder& finder_;
  LinkFaults& faults_;
};

}  // namespace gpumend
