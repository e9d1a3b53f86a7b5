#pragma once

#include <set>

#include "drivers/kubernetes/api.h"
#include "drivers/kubernetes/objects.h"

// Dynamic resource allocation. A driver publishes a Node's GPUs in ResourceSlices, and pods get them through
// ResourceClaims. Neither the Node nor the pod then shows any.
namespace gpumend::kube {

// The ResourceClaimTemplate through which gpumend's Jobs ask for all of a Node's GPUs.
constexpr const char* all_gpus_template = "gpumend-all-gpus";

// Counts the GPUs in ResourceSlices.
class SliceCounter {
 public:
  explicit SliceCounter(const Conventions& conventions) : conventions_(&conventions) {}

  void add(const nlohmann::json& slice);
  [[nodiscard]] std::map<std::string, DraGpus> by_node() const;

 private:
  struct Pool {
    std::int64_t generation = 0;
    std::set<std::string> gpus;
    std::set<std::string> tainted;
  };
  const Conventions* conventions_;
  std::map<std::string, std::map<std::string, Pool>> pools_;  // by node, and then by driver and pool
};

// How many GPUs the claim gives each pod that shares it, rounded up. Nothing if it is not allocated yet.
[[nodiscard]] std::optional<std::uint64_t> gpus_of_claim(const nlohmann::json& claim, const Conventions& conventions);

// The GPUs of the named Node, or of every Node if `node` is empty. Nothing if gpumend may not read ResourceSlices.
[[nodiscard]] Result<std::optional<std::map<std::string, DraGpus>>> read_dra_gpus(const KubeApi& api,
                                                                                  const Conventions& conventions,
                                                                                  const std::string& node,
                                                                                  const std::stop_token& stop);

// For `gpumend doctor`. It fails if the namespace lacks that template.
[[nodiscard]] Result<std::string> find_all_gpus_template(const KubeApi& api, const std::string& space);

// Adds the GPUs of their claims to the pods.
[[nodiscard]] Result<> add_claimed_gpus(const KubeApi& api, const Conventions& conventions, std::vector<Pod>& pods,
                                        const std::stop_token& stop);

}  // namespace gpumend::kube
