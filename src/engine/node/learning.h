#pragma once

#include "engine/fleet/breaker_care.h"
#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"

namespace gpumend {

// Tells the track record and the breakers of the node's faults, and of how its repairs went.
class Learning : NodePart {
 public:
  Learning(const NodePart& node, NodeRecord& record, Attempts& attempts, FaultTracker& faults,
           TrackRecord& track_record, BreakerCare& breakers)
      : NodePart(node),
        incident_(record.incident),
        onset_(record.onset),
        attempts_(attempts),
        faults_(faults),
        track_record_(track_record),
        breakers_(breakers) {}

  // The incident has begun with a live fault, and not with a person's order or an old log.
  void note_onset();
  // The incident has another fault. `separate` is false if only more of one cascade has arrived.
  void note_new_fault(bool separate);
  void note_outcome(bool cured);
  // A ticket is a trial repair that did not work.
  void note_ticket_opened() { breakers_.judge_trial(name(), false); }
  void note_ticket_worked();

 private:
  void recall_part();
  [[nodiscard]] bool teaches(const Repair& repair) const;

  Boxed<NodeIncident>& incident_;
  std::optional<LogThrottle>& onset_;
  Attempts& attempts_;
  FaultTracker& faults_;
  TrackRecord& track_record_;
  BreakerCare& breakers_;
};

}  // namespace gpumend
