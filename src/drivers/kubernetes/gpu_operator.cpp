#include "drivers/kubernetes/gpu_operator.h"

#include "base/text.h"
#include "drivers/document.h"

namespace gpumend::kube {
namespace {

// Only a label that is "true" gets this value, so the Node itself records what to restore. That holds even if the
// operator's driver pod saves the value and writes it back later, as it does around an upgrade.
constexpr std::string_view paused = "paused-by-gpumend";

// The last is for a site's own DaemonSets that open the GPUs.
constexpr auto holder_names = words("device-plugin", "gpu-feature-discovery", "dcgm", "dcgm-exporter", "nvsm",
                                    "dcgm-dra", "dcgm-exporter-dra", "dra-validator", "dra-driver", "client");

bool selects_holder(std::string_view label) {
  return consume(label, deploy_label_prefix) && std::ranges::count(holder_names, label) > 0;
}

std::vector<std::string> labels_to_pause(const Node& node) {
  std::vector<std::string> labels;
  for (const auto& [label, value] : node.deploy_labels) {
    if (value == "true" && selects_holder(label)) labels.push_back(label);
  }
  return labels;
}

}  // namespace

bool is_gpu_holder(const Pod& pod) {
  return pod.of_daemon_set && std::ranges::any_of(pod.deploy_labels, selects_holder);
}

std::vector<std::string> describe_holders(const Node& node, const std::vector<Pod>& holders) {
  std::vector<std::string> names;
  names.reserve(holders.size());
  for (const Pod& pod : holders) names.push_back(pod.describe());
  // While a label is true, its pod may start at any moment.
  if (names.empty() && !labels_to_pause(node).empty()) names.emplace_back("the GPU Operator's pods");
  return names;
}

void pause_holders(const Node& node, const std::vector<Pod>& holders, Document& patch) {
  // A pod that has a claim cannot finish terminating without the plugin.
  const bool plugin_is_needed = std::ranges::any_of(holders, [](const Pod& pod) { return !pod.claims.empty(); });
  for (const std::string& label : labels_to_pause(node)) {
    if (label != dra_plugin_label || !plugin_is_needed) make_at(patch, {"metadata", "labels", label}) = paused;
  }
}

void resume_holders(const Node& node, Document& patch) {
  for (const auto& [label, value] : node.deploy_labels) {
    if (value == paused) make_at(patch, {"metadata", "labels", label}) = "true";
  }
}

bool has_paused_holders(const Node& node) {
  return std::ranges::any_of(node.deploy_labels, [](const auto& each) { return each.second == paused; });
}

}  // namespace gpumend::kube
