#pragma once

#include "engine/state/incident.h"
#include "model/fabric.h"

namespace gpumend {

// The incident of a link or a switch. It goes through the same phases as a node's.
struct LinkIncident : Incident, FabricFaultFacts {
  std::optional<Ticket> last_ticket;  // one that has been cancelled or judged, kept for showing
  std::string enable_failure;         // why its port could not be enabled; not stored

  bool operator==(const LinkIncident&) const = default;
};

[[nodiscard]] FabricFault record_of(const LinkIncident& incident);
[[nodiscard]] LinkIncident incident_of(const FabricFault& record);

}  // namespace gpumend
