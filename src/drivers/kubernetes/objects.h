#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "model/inventory.h"
#include "model/scheduler.h"

// What gpumend reads from Nodes and Pods, and the names that it writes there. No I/O.
namespace gpumend::kube {

constexpr const char* cordon_annotation = "gpumend.io/cordon";
constexpr const char* restarts_annotation = "gpumend.io/plugin-restarts";  // in the current validation
constexpr const char* cordon_taint = "gpumend.io/out-of-service";
constexpr const char* reserved_taint = "gpumend.io/reserved";
constexpr const char* purpose_label = "gpumend.io/purpose";  // of gpumend's own pods
constexpr std::string_view shows_no_gpus =
    "its Node shows no GPUs; see whether the device plugin or the DRA driver runs there";

using Texts = std::map<std::string, std::string>;

// How a site's cluster names things.
struct Conventions {
  std::vector<std::string> gpu_resources{"nvidia.com/gpu*", "nvidia.com/mig-*", "amd.com/gpu"};
  std::vector<std::string> dra_drivers{"gpu.nvidia.com", "gpu.amd.com"};  // those whose devices are GPUs
  // The name of the device plugin's container, from the GPU Operator, from NVIDIA's own chart, and on GKE.
  std::vector<std::string> device_plugin_containers{"nvidia-device-plugin", "nvidia-device-plugin-ctr",
                                                    "nvidia-gpu-device-plugin"};
  // What an eviction is taken to destroy.
  bool protect_bare_pods = true;
  bool protect_empty_dirs = true;
  // Pods of one namespace that share one of these labels are one job. The first that a pod has counts.
  std::vector<std::string> job_labels{"jobset.sigs.k8s.io/jobset-name",
                                      "leaderworkerset.sigs.k8s.io/group-key",
                                      "training.kubeflow.org/job-name",
                                      "volcano.sh/job-name",
                                      "ray.io/cluster",
                                      "scheduling.x-k8s.io/pod-group",
                                      "batch.kubernetes.io/job-name"};
  // A Node's label, by the inventory's column.
  Texts topology{{"hall", "topology.kubernetes.io/zone"},
                 {"model", "nvidia.com/gpu.product"},
                 {"driver", "nvidia.com/cuda.driver-version.full"}};
};

struct Condition {
  std::string status;
  std::string reason;
  std::string message;
  std::string since;
};

// The GPUs that DRA's drivers publish for a Node.
struct DraGpus {
  std::uint64_t count = 0;
  std::uint64_t tainted = 0;  // no new claim gets these

  bool operator==(const DraGpus&) const = default;
};

struct Node {
  NodeName name;
  std::string uid;
  std::string version;
  Texts labels;         // gpumend's alone
  Texts annotations;    // gpumend's, and those that it may set for an autoscaler
  Texts deploy_labels;  // the GPU Operator's
  std::map<std::string, Condition> conditions;
  std::string taints;  // all of them as JSON, since the list can only be written whole
  bool cordoned = false;
  std::string cordoned_by;                           // the field manager, if the server keeps them
  std::map<std::string, std::uint64_t> resources;    // its GPUs
  std::map<std::string, std::uint64_t> allocatable;  // those that the device plugin calls healthy
  std::optional<DraGpus> dra;                        // once they have been read, which `resources` makes needless
  bool for_gpus = false;                             // it is meant to have some, even if it shows none now
  bool upgraded_by_operator = false;                 // the GPU Operator's automatic upgrades of the driver are on
  bool of_karpenter = false;
  Placement place;
  std::vector<std::string> lacks;  // the topology labels that it has not

  void add(const DraGpus& published);

  [[nodiscard]] bool has_gpus() const { return place.gpus > 0; }
  [[nodiscard]] bool has_unhealthy_gpus() const;
  // As NodeStatus::unfit.
  [[nodiscard]] std::string why_unfit() const;
  [[nodiscard]] bool cordon_is_ours() const;
  [[nodiscard]] bool has_taint(std::string_view key) const;
  [[nodiscard]] NodeStatus status() const;
};

[[nodiscard]] inline std::string path_of(const NodeName& node) { return "/api/v1/nodes/" + node.str(); }

[[nodiscard]] Result<Node> read_node(const nlohmann::json& object, const Conventions& conventions);

// Whether this is the API server's own word that it has no such Node. A proxy in front of it can answer 404 too.
[[nodiscard]] bool says_node_is_deleted(const nlohmann::json& answer, const NodeName& node);

// Adds to a merge patch of the node, unless it is so already.
void set_taint(const Node& node, std::string_view key, bool present, nlohmann::json& patch);

// The GPUs among a Node's or a container's resources, by the resource's name.
[[nodiscard]] std::map<std::string, std::uint64_t> gpus_in(const nlohmann::json& resources,
                                                           const Conventions& conventions);
[[nodiscard]] std::uint64_t total(const std::map<std::string, std::uint64_t>& gpus);

[[nodiscard]] std::string text_of(const Texts& texts, const std::string& key);

struct Pod {
  std::string space;
  std::string name;
  std::string uid;
  std::string node;
  std::uint64_t gpus = 0;           // read_pod leaves out those of its claims
  std::vector<std::string> claims;  // its ResourceClaims. One that has not been made yet has an empty name
  bool stays = false;               // a DaemonSet's or a static one, which belongs to its node
  bool of_daemon_set = false;
  bool is_device_plugin = false;
  bool is_autoscaler = false;
  std::vector<std::string> deploy_labels;  // those of the GPU Operator's in its node selector
  std::string loss;                        // what its eviction would destroy for good, if anything
  bool ready = false;
  Time ready_since;
  std::optional<Time> gone_by;  // once it is being deleted
  std::string finalizer;        // one that keeps it after that
  std::string purpose;
  Time created;
  Time started;
  std::optional<Time> checkpointed;
  bool checkpoint_local = false;
  std::string job;       // "namespace/name", of its group or else of itself
  std::string service;   // likewise, if it is a replica
  std::string group;     // the label selector of its job's pods, if it has others
  std::string replicas;  // the one of its service's

  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string describe() const;  // "the pod NAMESPACE/NAME"
};

[[nodiscard]] Pod read_pod(const nlohmann::json& object, const Conventions& conventions);

}  // namespace gpumend::kube
