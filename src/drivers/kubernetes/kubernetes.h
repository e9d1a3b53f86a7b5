#pragma once

#include "drivers/driver.h"
#include "drivers/kubernetes/api.h"
#include "drivers/kubernetes/objects.h"
#include "platform/clock.h"

namespace gpumend {

// Kubernetes as a scheduler. What decides a write is always read afresh, and never from a cache.
class Kubernetes final : public Scheduler {
 public:
  struct Options {
    std::string selector;  // of the Nodes that are the fleet
    std::string own_namespace = "gpumend";
    kube::Conventions conventions;
    std::string own_pod;              // its UID, if the controller is known to run in a pod
    bool prevent_scale_down = false;  // of a Node that is under gpumend's cordon
  };
  // A Job of the site's, which gpumend pins to a node.
  struct JobTemplate {
    std::string manifest;  // JSON
    Duration timeout{};
    std::uint64_t ranks_per_node = 8;  // of a sweep
  };

  Kubernetes(ClusterAccess access, Duration timeout, Options options)
      : api_(std::move(access), timeout), options_(std::move(options)) {}

  [[nodiscard]] Result<NodeStatus> status(const effect::ReadNodeStatus& query,
                                          const std::stop_token& stop) const override;
  [[nodiscard]] Result<> cordon(const effect::Cordon& cordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::string> evict(const effect::Evict& evict, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> notify(const effect::Notify& notify, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> reserve(const effect::Reserve& reserve, const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::vector<ListedNode>> nodes(const std::stop_token& stop) const override;
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token& stop) const override;
  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const;

  // ---- eviction.cpp
  // Restarts the device plugin of a Node that has unhealthy GPUs, unless it has only just started or has been restarted
  // too often in this validation. NVIDIA's plugin never calls a GPU healthy again by itself.
  [[nodiscard]] Result<> restart_device_plugin(const kube::Node& node, const std::stop_token& stop) const;

  // ---- jobs.cpp
  [[nodiscard]] event::Tested test(const JobTemplate& job, const effect::RunTestJob& test,
                                   const std::stop_token& stop) const;
  [[nodiscard]] Result<std::vector<IdleNode>> idle(const std::stop_token& stop) const;
  [[nodiscard]] SweepResult sweep(const JobTemplate& job, const effect::StartSweep& sweep,
                                  const std::stop_token& stop) const;
  [[nodiscard]] std::vector<DoctorCheck> doctor_checks(const JobTemplate& job, const std::string& subject) const;

  [[nodiscard]] const KubeApi& api() const { return api_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::string nodes_query() const;
  // Nothing if the API server says that it has no such Node.
  [[nodiscard]] Result<std::optional<kube::Node>> find_node(const NodeName& name, const std::stop_token& stop) const;

 private:
  [[nodiscard]] Result<kube::Node> node(const NodeName& name, const std::stop_token& stop) const;
  [[nodiscard]] Result<kube::Node> with_dra_gpus(kube::Node node, const std::stop_token& stop) const;
  // With the GPUs that they have through DRA.
  [[nodiscard]] Result<std::vector<kube::Node>> all_nodes(const std::stop_token& stop) const;
  [[nodiscard]] Result<NodeStatus> status_of_missing(const NodeName& name, const std::stop_token& stop) const;
  // Lists the pods that have not ended. An empty argument matches every pod.
  [[nodiscard]] Result<std::vector<kube::Pod>> pods(const std::string& node, const std::string& space,
                                                    const std::string& selector, const std::stop_token& stop) const;
  struct Work {
    std::vector<kube::Pod> pods;       // those that a repair of the node waits for or evicts
    bool has_only_controller = false;  // whose pod is not among them
    std::vector<kube::Pod> gpu_holders;
  };
  [[nodiscard]] Result<Work> work_on(const NodeName& node, const std::stop_token& stop) const;
  // How many ready pods of the same service are on other nodes.
  [[nodiscard]] Result<std::uint64_t> replicas_elsewhere(const kube::Pod& pod, const std::stop_token& stop) const;
  [[nodiscard]] Result<Job> job_of(const kube::Pod& pod, const std::stop_token& stop) const;
  // `edit` fills in a merge patch, which is made anew if the node changes before it lands.
  [[nodiscard]] Result<> change(const NodeName& name,
                                const std::function<Result<>(const kube::Node&, nlohmann::json&)>& edit,
                                const std::stop_token& stop) const;
  // Returns what forbids the eviction for now, or else an empty string.
  [[nodiscard]] Result<std::string> evict_pod(const kube::Pod& pod, const std::stop_token& stop) const;
  // Waits until the Node can allocate all its GPUs, which is some time after a restart.
  [[nodiscard]] Result<kube::Node> node_with_gpus(const NodeName& name, Instant end, const std::stop_token& stop) const;
  [[nodiscard]] DoctorCheck reach(const std::string& subject) const;
  [[nodiscard]] DoctorCheck may(const std::string& verb, const std::string& resource, const std::string& space) const;
  [[nodiscard]] std::vector<DoctorCheck> check_dra_rules() const;
  [[nodiscard]] std::optional<DoctorCheck> check_claim_template(const JobTemplate& job,
                                                                const std::string& subject) const;

  KubeApi api_;
  Options options_;
};

class KubernetesSweeper final : public Sweeper {
 public:
  KubernetesSweeper(std::shared_ptr<const Kubernetes> cluster, Kubernetes::JobTemplate job)
      : cluster_(std::move(cluster)), job_(std::move(job)) {}

  [[nodiscard]] Result<std::vector<IdleNode>> idle(const std::stop_token& stop) const override {
    return cluster_->idle(stop);
  }
  [[nodiscard]] SweepResult sweep(const effect::StartSweep& sweep, const std::stop_token& stop) const override {
    return cluster_->sweep(job_, sweep, stop);
  }
  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const override {
    return cluster_->doctor_checks(job_, "fabric.sweep");
  }

 private:
  std::shared_ptr<const Kubernetes> cluster_;
  Kubernetes::JobTemplate job_;
};

// Whether the eviction is meant for this pod, and was ruled on with what the pod would lose.
[[nodiscard]] bool covers_pod(const effect::Evict& evict, const kube::Pod& pod);

// A Job's manifest as JSON.
[[nodiscard]] Result<std::string> read_job_template(const std::filesystem::path& file);

[[nodiscard]] std::unique_ptr<Driver> make_kubernetes_driver();

}  // namespace gpumend
