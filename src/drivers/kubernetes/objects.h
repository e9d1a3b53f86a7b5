#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "model/inventory.h"
#include "model/scheduler.h"

// What gpumend reads from Nodes and Pods, and the names that it writes there. No I/O.
namespace gpumend::kube {

constexpr const char* cordon_annotation = "gpumend.io/cordon";
constexpr const char* cordon_taint = "gpumend.io/out-of-service";
constexpr const char* reserved_taint = "gpumend.io/reserved";
constexpr const char* purpose_label = "gpumend.io/purpose";  // of gpumend's own pods

using Texts = std::map<std::string, std::string>;

// How a site's cluster names things.
struct Conventions {
  std::vector<std::string> gpu_resources{"nvidia.com/gpu*", "nvidia.com/mig-*", "amd.com/gpu"};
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

struct Node {
  NodeName name;
  std::string uid;
  std::string version;
  Texts labels;  // gpumend's alone, as are the annotations
  Texts annotations;
  std::map<std::string, Condition> conditions;
  std::string taints;  // all of them as JSON, since the list can only be written whole
  bool cordoned = false;
  std::string cordoned_by;                         // the field manager, if the server keeps them
  std::map<std::string, std::uint64_t> resources;  // its GPUs
  bool for_gpus = false;                           // it names such a resource, if only with a count of 0
  Placement place;
  std::vector<std::string> lacks;  // the topology labels that it has not

  [[nodiscard]] bool cordon_is_ours() const;
  [[nodiscard]] bool has_taint(std::string_view key) const;
  [[nodiscard]] NodeStatus status() const;
};

[[nodiscard]] inline std::string path_of(const NodeName& node) { return "/api/v1/nodes/" + node.str(); }

[[nodiscard]] Result<Node> read_node(const nlohmann::json& object, const Conventions& conventions);

// Adds to a merge patch of the node, unless it is so already.
void set_taint(const Node& node, std::string_view key, bool present, nlohmann::json& patch);

[[nodiscard]] std::string text_of(const Texts& texts, const std::string& key);

struct Pod {
  std::string space;
  std::string name;
  std::string uid;
  std::string node;
  std::uint64_t gpus = 0;
  bool stays = false;  // a DaemonSet's or a static one, which belongs to its node
  bool ready = false;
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
};

[[nodiscard]] Pod read_pod(const nlohmann::json& object, const Conventions& conventions);

}  // namespace gpumend::kube
