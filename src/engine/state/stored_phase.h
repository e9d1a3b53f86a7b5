#pragma once

#include "engine/state/node_record.h"

namespace gpumend {

// A node's phase as the store has it: the phase's name, beside the keys of every phase's data. Those that do not belong
// to the phase are ignored when it is read.
struct StoredPhase {
  struct Issued {
    LogMark log;
    phase::Repairing action;
  };

  Stage stage = Stage::queued;
  Issued issued;
  phase::Validating validation;
  bool forced = false;
  bool makes_room = false;

  [[nodiscard]] static StoredPhase of(const NodeIncident& incident);
  // Writes nothing to an incident that has this phase already, so it may be used on one that is only being encoded.
  void apply_to(NodeIncident& incident) const;
};

}  // namespace gpumend
