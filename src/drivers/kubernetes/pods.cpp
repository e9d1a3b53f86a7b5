// What gpumend reads from a Pod.

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/gpu_operator.h"
#include "drivers/kubernetes/objects.h"

namespace gpumend::kube {
namespace {

std::uint64_t gpus_of_pod(const Document& spec, const Conventions& conventions) {
  std::uint64_t most = 0;
  for (const std::string_view kind : {"containers", "initContainers"}) {
    std::uint64_t sum = 0;
    for (const Document& container : list_at(spec, {kind}))
      sum += total(gpus_in(at(container, {"resources", "limits"}), conventions));
    most = std::max(most, sum);
  }
  return most;
}

void read_owner(const Document& metadata, Pod& pod) {
  for (const Document& owner : list_at(metadata, {"ownerReferences"})) {
    const std::string kind = text_at(owner, {"kind"});
    if (kind == "DaemonSet") pod.stays = pod.of_daemon_set = true;
    if (kind != "ReplicaSet" && kind != "StatefulSet") continue;
    std::string name = text_at(owner, {"name"});
    if (const std::string hash = "-" + text_at(metadata, {"labels", "pod-template-hash"}); name.ends_with(hash))
      name.resize(name.size() - hash.size());
    pod.service = pod.space + "/" + name;
    constexpr auto own = words("pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name",
                               "apps.kubernetes.io/pod-index");
    std::vector<std::string> terms;
    for (const auto& [key, value] : map_at(metadata, {"labels"})) {
      if (std::ranges::count(own, key) == 0 && !key.starts_with("topology."))
        terms.push_back(key + "=" + text_at(value, {}));
    }
    pod.replicas = join(terms, ",");
  }
}

// A claim that is made from a template gets its name in the pod's status.
std::vector<std::string> claims_of(const Document& object) {
  std::vector<std::string> claims;
  for (const Document& claim : list_at(object, {"spec", "resourceClaims"})) {
    std::string name = text_at(claim, {"resourceClaimName"});
    for (const Document& made : list_at(object, {"status", "resourceClaimStatuses"})) {
      if (at(made, {"name"}) == at(claim, {"name"})) name = text_at(made, {"resourceClaimName"});
    }
    claims.push_back(std::move(name));
  }
  return claims;
}

void read_role(const Document& spec, const Conventions& conventions, Pod& pod) {
  for (const Document& container : list_at(spec, {"containers"})) {
    const std::string name = text_at(container, {"name"});
    if (pod.of_daemon_set && std::ranges::count(conventions.device_plugin_containers, name) > 0)
      pod.is_device_plugin = true;
    if (name.ends_with("cluster-autoscaler")) pod.is_autoscaler = true;
  }
  for (const auto& [label, value] : map_at(spec, {"nodeSelector"})) {
    if (label.starts_with(deploy_label_prefix) && value == "true") pod.deploy_labels.push_back(label);
  }
}

// These are what `kubectl drain` refuses to destroy, with the exceptions that the cluster autoscaler makes.
std::string loss_of(const Document& object, const Conventions& conventions, const Pod& pod) {
  const Document& notes = at(object, {"metadata", "annotations"});
  if (pod.gone_by || text_at(notes, {"cluster-autoscaler.kubernetes.io/safe-to-evict"}) == "true") return "";
  const bool controlled = std::ranges::any_of(list_at(object, {"metadata", "ownerReferences"}),
                                              [](const Document& owner) { return true_at(owner, {"controller"}); });
  if (!controlled && conventions.protect_bare_pods) return pod.describe() + " (which nothing would start again)";
  if (!conventions.protect_empty_dirs) return "";
  const std::string spared = text_at(notes, {"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"});
  std::vector<std::string> volumes;
  for (const Document& volume : list_at(object, {"spec", "volumes"})) {
    const std::string name = text_at(volume, {"name"});
    // One with a medium is in memory, as /dev/shm is, and no restart would keep it.
    const bool on_disk = at(volume, {"emptyDir"}).is_object() && text_at(volume, {"emptyDir", "medium"}).empty();
    if (on_disk && std::ranges::count(split(spared, ','), name) == 0) volumes.push_back(printable(name));
  }
  return volumes.empty() ? ""
                         : fmt::format("the files of {} (in its emptyDir {})", pod.describe(), join(volumes, ", "));
}

}  // namespace

std::string Pod::describe() const { return printable(fmt::format("the pod {}/{}", space, name)); }

std::string Pod::path() const {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", percent_encoded(space), percent_encoded(name));
}

Pod read_pod(const Document& object, const Conventions& conventions) {
  const Document& metadata = at(object, {"metadata"});
  const Document& notes = at(metadata, {"annotations"});
  const Time created = parse_time(text_at(metadata, {"creationTimestamp"})).value_or(Time());
  const std::string saved = text_at(notes, {"gpumend.io/checkpointed"});
  const auto seconds = to_number<std::uint32_t>(saved);
  Pod pod{.space = text_at(metadata, {"namespace"}),
          .name = text_at(metadata, {"name"}),
          .uid = text_at(metadata, {"uid"}),
          .node = text_at(object, {"spec", "nodeName"}),
          .gpus = gpus_of_pod(at(object, {"spec"}), conventions),
          .claims = claims_of(object),
          .stays = notes.contains("kubernetes.io/config.mirror"),
          .gone_by = parse_time(text_at(metadata, {"deletionTimestamp"})),
          .purpose = text_at(metadata, {"labels", purpose_label}),
          .created = created,
          .started = parse_time(text_at(object, {"status", "startTime"})).value_or(created),
          .checkpointed = seconds ? Time(std::chrono::seconds(*seconds)) : parse_time(saved),
          .checkpoint_local = text_at(notes, {"gpumend.io/checkpoint-local"}) == "true"};
  for (const Document& each : list_at(object, {"status", "conditions"})) {
    if (text_at(each, {"type"}) != "Ready" || text_at(each, {"status"}) != "True" || pod.gone_by) continue;
    pod.ready = true;
    pod.ready_since = parse_time(text_at(each, {"lastTransitionTime"})).value_or(pod.started);
  }
  for (const Document& each : list_at(metadata, {"finalizers"})) pod.finalizer = text_at(each, {});
  pod.job = pod.space + "/" + pod.name;
  for (const std::string& key : conventions.job_labels) {
    const std::string value = text_at(metadata, {"labels", key});
    if (value.empty()) continue;
    pod.job = pod.space + "/" + value;
    pod.group = fmt::format("{}={}", key, value);
    break;
  }
  read_owner(metadata, pod);
  read_role(at(object, {"spec"}), conventions, pod);
  pod.loss = loss_of(object, conventions, pod);
  return pod;
}

}  // namespace gpumend::kube
