#include "drivers/kubernetes/dra.h"

#include "base/text.h"
#include "drivers/document.h"

namespace gpumend::kube {
namespace {

// From Kubernetes 1.34, 1.33 and 1.32.
constexpr auto dra_versions = words("v1", "v1beta2", "v1beta1");
// For the pods of more namespaces than this, one list of all the claims is cheaper.
constexpr std::size_t namespaces_listed_singly = 4;

bool is_gpu_driver(const std::string& driver, const Conventions& conventions) {
  return std::ranges::count(conventions.dra_drivers, driver) > 0;
}

// Returns false if gpumend may not. A cluster that has no DRA has an empty list.
Result<bool> list_dra_objects(const KubeApi& api, const std::string& query, const KubeApi::Each& each,
                              const std::stop_token& stop) {
  for (const std::string_view version : dra_versions) {
    const auto listed = api.try_list(fmt::format("/apis/resource.k8s.io/{}/{}", version, query), each, stop);
    if (!listed) return failure(listed);
    if (*listed != KubeApi::Listing::not_served) return *listed == KubeApi::Listing::read;
  }
  return true;
}

}  // namespace

void SliceCounter::add(const Document& slice) {
  const Document& spec = at(slice, {"spec"});
  const std::string driver = text_at(spec, {"driver"});
  if (!is_gpu_driver(driver, *conventions_)) return;
  Pool& pool = pools_[text_at(spec, {"nodeName"})][driver + "/" + text_at(spec, {"pool", "name"})];
  // While a driver replaces a pool's slices, only those of the highest generation count.
  const Document& number = at(spec, {"pool", "generation"});
  const std::int64_t generation = number.is_number_integer() ? number.get<std::int64_t>() : 0;
  if (generation < pool.generation) return;
  if (generation > pool.generation) pool = {generation};
  for (const Document& entry : list_at(spec, {"devices"})) {
    const Document& device = entry.contains("basic") ? at(entry, {"basic"}) : entry;  // as v1beta1 has it
    const auto attribute = [&](std::string_view name) { return text_at(device, {"attributes", name, "string"}); };
    // NVIDIA's driver can offer one GPU whole, as each of its MIG partitions, and again for passthrough.
    if (attribute("type") == "vfio") continue;
    std::string gpu = attribute("parentUUID");
    if (gpu.empty()) gpu = attribute("uuid");
    if (gpu.empty()) gpu = text_at(entry, {"name"});
    pool.gpus.insert(gpu);
    for (const Document& taint : list_at(device, {"taints"})) {
      const std::string effect = text_at(taint, {"effect"});
      if (effect == "NoSchedule" || effect == "NoExecute") pool.tainted.insert(gpu);
    }
  }
}

std::map<std::string, DraGpus> SliceCounter::by_node() const {
  std::map<std::string, DraGpus> all;
  for (const auto& [node, pools] : pools_) {
    for (const auto& [name, pool] : pools) {
      all[node].count += pool.gpus.size();
      all[node].tainted += pool.tainted.size();
    }
  }
  return all;
}

std::optional<std::uint64_t> gpus_of_claim(const Document& claim, const Conventions& conventions) {
  const Document& allocation = at(claim, {"status", "allocation"});
  if (!allocation.is_object()) return std::nullopt;
  const auto gpus = static_cast<std::uint64_t>(std::ranges::count_if(
      list_at(allocation, {"devices", "results"}),
      [&](const Document& each) { return is_gpu_driver(text_at(each, {"driver"}), conventions); }));
  const std::uint64_t sharers = std::max<std::uint64_t>(1, list_at(claim, {"status", "reservedFor"}).size());
  return (gpus + sharers - 1) / sharers;
}

Result<std::optional<std::map<std::string, DraGpus>>> read_dra_gpus(const KubeApi& api, const Conventions& conventions,
                                                                    const std::string& node,
                                                                    const std::stop_token& stop) {
  SliceCounter counter(conventions);
  const std::string query =
      "resourceslices?fieldSelector=" + (node.empty() ? "" : percent_encoded("spec.nodeName=" + node));
  return list_dra_objects(
             api, query, [&](const Document& slice) { counter.add(slice); }, stop)
      .map([&](bool allowed) { return allowed ? std::optional(counter.by_node()) : std::nullopt; });
}

Result<std::string> find_all_gpus_template(const KubeApi& api, const std::string& space) {
  bool found = false;
  const auto allowed = list_dra_objects(
      api, fmt::format("namespaces/{}/resourceclaimtemplates?", percent_encoded(space)),
      [&](const Document& each) { found = found || text_at(each, {"metadata", "name"}) == all_gpus_template; }, {});
  if (!allowed) return failure(allowed);
  if (!*allowed) return fail("it may not list resourceclaimtemplates; deploy/kubernetes/rbac.yaml has the rule");
  if (found) return fmt::format("the ResourceClaimTemplate {} is there", all_gpus_template);
  return fail(
      "the Job cannot get GPUs through DRA without the ResourceClaimTemplate {}; run 'kubectl apply -n {} -f "
      "deploy/kubernetes/gpu-claim.yaml'",
      all_gpus_template, space);
}

Result<> add_claimed_gpus(const KubeApi& api, const Conventions& conventions, std::vector<Pod>& pods,
                          const std::stop_token& stop) {
  std::set<std::string> queries;
  for (const Pod& pod : pods) {
    if (!pod.claims.empty() && !pod.stays)
      queries.insert(fmt::format("namespaces/{}/resourceclaims?", percent_encoded(pod.space)));
  }
  if (queries.size() > namespaces_listed_singly) queries = {"resourceclaims?"};
  std::map<std::pair<std::string, std::string>, std::uint64_t> allocated;  // by namespace and name
  const auto take = [&](const Document& claim) {
    if (const auto gpus = gpus_of_claim(claim, conventions))
      allocated[{text_at(claim, {"metadata", "namespace"}), text_at(claim, {"metadata", "name"})}] = *gpus;
  };
  for (const std::string& query : queries) {
    if (const auto listed = list_dra_objects(api, query, take, stop); !listed) return failure(listed);
  }
  for (Pod& pod : pods) {
    std::uint64_t unknown = 0;
    for (const std::string& claim : pod.claims) {
      const auto found = allocated.find({pod.space, claim});
      if (found == allocated.end()) ++unknown;
      if (found != allocated.end()) pod.gpus += found->second;
    }
    // A claim that cannot be read may be for a GPU, and waiting needlessly does no harm.
    if (pod.gpus == 0) pod.gpus = unknown;
  }
  return {};
}

}  // namespace gpumend::kube
