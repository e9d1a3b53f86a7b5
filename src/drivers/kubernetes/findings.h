#pragma once

#include "drivers/doctor_check.h"
#include "drivers/kubernetes/objects.h"

namespace gpumend::kube {

// Warns of whatever in the fleet's Nodes and the cluster's pods would get in a repair's way. No I/O.
[[nodiscard]] std::vector<DoctorCheck> warnings_about(const std::vector<Node>& nodes, const std::vector<Pod>& pods,
                                                      bool prevents_scale_down);

}  // namespace gpumend::kube
