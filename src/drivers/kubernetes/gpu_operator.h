#pragma once

#include "drivers/kubernetes/objects.h"

// NVIDIA's GPU Operator runs each of its DaemonSets on the Nodes where a label of that DaemonSet's is "true". No I/O.
namespace gpumend::kube {

constexpr std::string_view deploy_label_prefix = "nvidia.com/gpu.deploy.";
constexpr const char* driver_label = "nvidia.com/gpu.deploy.driver";
constexpr const char* dra_plugin_label = "nvidia.com/gpu.deploy.dra-driver";

// Whether the pod keeps the GPUs open, and goes when gpumend pauses the operator's labels.
[[nodiscard]] bool is_gpu_holder(const Pod& pod);

// Names what must go before a GPU is reset. `holders` are the node's pods for which is_gpu_holder is true.
[[nodiscard]] std::vector<std::string> describe_holders(const Node& node, const std::vector<Pod>& holders);

// Adds to a merge patch of the Node. It pauses DRA's kubelet plugin only when no holder with a claim is left.
void pause_holders(const Node& node, const std::vector<Pod>& holders, nlohmann::json& patch);

// Adds to a merge patch of the Node whatever undoes pause_holders.
void resume_holders(const Node& node, nlohmann::json& patch);

[[nodiscard]] bool has_paused_holders(const Node& node);

}  // namespace gpumend::kube
