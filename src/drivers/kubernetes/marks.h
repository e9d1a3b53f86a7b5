#pragma once

#include <set>

#include "drivers/kubernetes/objects.h"
#include "model/request.h"

// The node-label contract, and the rest of what gpumend shows on a Node. No I/O.
namespace gpumend::kube {

// The detectors that ask for repairs through a Node's labels or conditions.
struct NodeDetectors {
  std::set<std::string> by_label;
  std::map<std::string, std::pair<std::string, std::string>> by_condition;  // by type: the detector, and what it asks
};

[[nodiscard]] std::vector<RepairRequest> requests_on(const Node& node, const NodeDetectors& detectors,
                                                     const NodeNotice& notice);

// The merge patch that makes the Node show the notice; null if it does. There is no notice for a node with no agent.
[[nodiscard]] nlohmann::json marks_for(const Node& node, const NodeNotice* notice, bool keep_from_autoscalers);

// The part of that which only takes back what gpumend did to others' labels and annotations, for the mode observe.
[[nodiscard]] nlohmann::json leftovers_of(const Node& node, const NodeNotice* notice);

// Whether the node is being validated, and its device plugin should be restarted for that.
[[nodiscard]] bool needs_new_device_plugin(const Node& node, const NodeNotice& notice);

// The strategic merge patch that makes the Node's status show the notice; null if it does.
[[nodiscard]] nlohmann::json condition_for(const Node& node, const NodeNotice& notice, Time now);

// To the second, as Kubernetes has them.
[[nodiscard]] std::string stamp_of(Time time);

// "awaiting-technician" as "AwaitingTechnician".
[[nodiscard]] std::string as_reason(std::string_view word);

}  // namespace gpumend::kube
