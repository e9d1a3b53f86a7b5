#pragma once

#include "engine/state/incident.h"
#include "model/effect_result.h"
#include "model/fabric.h"

namespace gpumend {

// The incident of a link or a switch. It goes through the same phases as a node's.
struct LinkIncident : Incident, FabricFaultFacts {
  std::optional<Ticket> last_ticket;  // one that has been cancelled or judged, kept for showing

  // These are not stored.
  std::optional<event::PortChanged> answer;  // to its open repair
  bool enabling = false;                     // its port is being enabled
  std::string enable_failure;                // why its port could not be enabled

  bool operator==(const LinkIncident&) const = default;
};

[[nodiscard]] FabricFault record_of(const LinkIncident& incident);
[[nodiscard]] LinkIncident incident_of(const FabricFault& record);

}  // namespace gpumend
