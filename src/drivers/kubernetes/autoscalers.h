#pragma once

#include <array>

#include "drivers/kubernetes/objects.h"

// An autoscaler removes an empty Node, cordoned or not. No I/O.
namespace gpumend::kube {

// With the value "true", these keep the cluster autoscaler and Karpenter from choosing a Node.
constexpr std::array<std::string_view, 2> scale_down_annotations{"cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                                                 "karpenter.sh/do-not-disrupt"};

// Adds to a merge patch of the Node. It changes or removes no annotation that someone else has set.
void prevent_scale_down(const Node& node, bool prevent, nlohmann::json& patch);

}  // namespace gpumend::kube
