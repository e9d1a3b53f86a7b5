#include "drivers/kubernetes/findings.h"

#include "base/text.h"
#include "drivers/kubernetes/gpu_operator.h"

namespace gpumend::kube {
namespace {

constexpr std::size_t examples_named = 3;

// The Nodes or pods that each warning is about.
struct Findings {
  std::vector<std::string> unfit;
  std::vector<std::string> without_plugin;
  std::vector<std::string> with_unstoppable_plugin;
  std::vector<std::string> uncordoned_at_boot;
  std::vector<std::string> lossy_pods;
  bool autoscaled = false;
};

void add_node(const Node& node, const std::vector<const Pod*>& pods, Findings& found) {
  const std::string& name = node.name.str();
  if (const std::string why = node.why_unfit(); !why.empty()) found.unfit.push_back(fmt::format("{} ({})", name, why));
  found.autoscaled = found.autoscaled || node.of_karpenter;
  bool has_plugin = false;
  for (const Pod* pod : pods) {
    has_plugin = has_plugin || pod->is_device_plugin;
    if (pod->is_device_plugin && !is_gpu_holder(*pod)) found.with_unstoppable_plugin.push_back(name);
    if (!node.upgraded_by_operator && pod->of_daemon_set && std::ranges::count(pod->deploy_labels, driver_label) > 0)
      found.uncordoned_at_boot.push_back(name);
    if (!pod->stays && !pod->loss.empty()) found.lossy_pods.push_back(pod->loss);
  }
  const bool of_nvidia =
      std::ranges::any_of(node.resources, [](const auto& each) { return each.first.starts_with("nvidia.com/"); });
  if (of_nvidia && !has_plugin) found.without_plugin.push_back(name);
}

}  // namespace

std::vector<DoctorCheck> warnings_about(const std::vector<Node>& nodes, const std::vector<Pod>& pods,
                                        bool prevents_scale_down) {
  Findings found{.autoscaled = std::ranges::any_of(pods, &Pod::is_autoscaler)};
  std::map<std::string, std::vector<const Pod*>> pods_on;
  for (const Pod& pod : pods) pods_on[pod.node].push_back(&pod);
  for (const Node& node : nodes) add_node(node, pods_on[node.name.str()], found);

  std::vector<DoctorCheck> warnings;
  const auto warn = [&](const char* subject, const std::vector<std::string>& examples,
                        fmt::format_string<std::string> text) {
    if (!examples.empty())
      warnings.push_back(
          {fmt::format("scheduler: {}", subject), fmt::format(text, some_of(examples, examples_named)), true});
  };
  warn("allocatable GPUs", found.unfit, "a repair could not return {}");
  warn("device plugin", found.without_plugin,
       "gpumend finds none on {}, so it cannot restart one that calls a repaired GPU unhealthy. Add the name of its "
       "container to scheduler.device_plugin_containers");
  warn("gpu-reset", found.with_unstoppable_plugin,
       "gpumend cannot stop the device plugin on {}, which keeps the GPUs open. If you use gpu-reset, label the Nodes "
       "nvidia.com/gpu.deploy.device-plugin=true, and add that to the nodeSelector of the plugin's DaemonSet");
  warn("GPU Operator", found.uncordoned_at_boot,
       "its driver's pod lifts any cordon after each boot of {}, so a job could start there before gpumend cordons the "
       "Node again. Set driver.upgradePolicy.autoUpgrade=true in the operator's chart");
  warn("evictions", found.lossy_pods,
       "a drain would wait for a person, because it would destroy {}. If that may be lost, annotate the pod with "
       "cluster-autoscaler.kubernetes.io/safe-to-evict=true, or see scheduler.protect");
  if (found.autoscaled && !prevents_scale_down) {
    warnings.push_back({"scheduler: autoscaler",
                        "it may delete a drained Node before its repair has ended. To keep such Nodes, set "
                        "scheduler.prevent_scale_down: true",
                        true});
  }
  return warnings;
}

}  // namespace gpumend::kube
