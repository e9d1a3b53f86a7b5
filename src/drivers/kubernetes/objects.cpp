#include "drivers/kubernetes/objects.h"

#include "base/text.h"
#include "drivers/document.h"

namespace gpumend::kube {
namespace {

constexpr double max_gpus = 1e6;

Texts own_keys(const Document::object_t& all) {
  Texts own;
  for (const auto& [key, value] : all) {
    if (key.starts_with("gpumend.io/")) own[key] = text_at(value, {});
  }
  return own;
}

bool is_gpu(const std::string& resource, const Conventions& conventions) {
  return std::ranges::any_of(conventions.gpu_resources,
                             [&](const std::string& each) { return matches_glob(each, resource); });
}

std::map<std::string, std::uint64_t> gpus_in(const Document::object_t& resources, const Conventions& conventions) {
  std::map<std::string, std::uint64_t> gpus;
  for (const auto& resource : resources) {
    const double count = leading_number(text_at(resource.second, {})).value_or(0);
    if (count >= 1 && is_gpu(resource.first, conventions))
      gpus[resource.first] = static_cast<std::uint64_t>(std::min(count, max_gpus));
  }
  return gpus;
}

std::uint64_t total(const std::map<std::string, std::uint64_t>& gpus) {
  std::uint64_t sum = 0;
  for (const auto& [name, count] : gpus) sum += count;
  return sum;
}

std::uint64_t gpus_of_pod(const Document& spec, const Conventions& conventions) {
  std::uint64_t most = 0;
  for (const std::string_view kind : {"containers", "initContainers"}) {
    std::uint64_t sum = 0;
    for (const Document& container : list_at(spec, {kind}))
      sum += total(gpus_in(map_at(container, {"resources", "limits"}), conventions));
    most = std::max(most, sum);
  }
  // A pod does not show what its claim is for. It counts as a GPU, because waiting needlessly does no harm.
  return most > 0 ? most : list_at(spec, {"resourceClaims"}).size();
}

void read_owner(const Document& metadata, Pod& pod) {
  for (const Document& owner : list_at(metadata, {"ownerReferences"})) {
    const std::string kind = text_at(owner, {"kind"});
    pod.stays = pod.stays || kind == "DaemonSet";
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

Document::array_t taints_in(const std::string& text) { return list_at(parse_document(text).value_or(Document()), {}); }

}  // namespace

std::string text_of(const Texts& texts, const std::string& key) {
  const auto found = texts.find(key);
  return found == texts.end() ? "" : found->second;
}

// The annotation outlasts a person's uncordon for a moment, and so could seem to explain their next cordon.
bool Node::cordon_is_ours() const {
  return cordoned && annotations.contains(cordon_annotation) && (cordoned_by.empty() || cordoned_by == "gpumend");
}

bool Node::has_taint(std::string_view key) const {
  return std::ranges::any_of(taints_in(taints), [&](const Document& each) { return text_at(each, {"key"}) == key; });
}

NodeStatus Node::status() const {
  const auto ready = conditions.find("Ready");
  const std::string state = ready == conditions.end() ? "" : ready->second.status;
  NodeStatus status{
      .cordoned = cordoned, .reachable = state == "True", .responding = state != "Unknown", .registration = uid};
  if (cordoned)
    status.reason = printable(cordon_is_ours() ? text_of(annotations, cordon_annotation)
                                               : "cordoned by " + (cordoned_by.empty() ? "someone" : cordoned_by));
  return status;
}

Result<Node> read_node(const Document& object, const Conventions& conventions) {
  const Document& metadata = at(object, {"metadata"});
  const auto name = NodeName::parse(text_at(metadata, {"name"}));
  if (!name || text_at(metadata, {"resourceVersion"}).empty()) return fail("Kubernetes answered, but not with a Node");
  Node node{.name = *name,
            .uid = text_at(metadata, {"uid"}),
            .version = text_at(metadata, {"resourceVersion"}),
            .labels = own_keys(map_at(metadata, {"labels"})),
            .annotations = own_keys(map_at(metadata, {"annotations"})),
            .taints = dump_document(at(object, {"spec", "taints"})),
            .cordoned = true_at(object, {"spec", "unschedulable"}),
            .resources = gpus_in(map_at(object, {"status", "capacity"}), conventions),
            .place = {.node = *name}};
  for (const Document& entry : list_at(metadata, {"managedFields"})) {
    const bool owns = at(entry, {"fieldsV1", "f:spec"}).contains("f:unschedulable");
    if (owns && (node.cordoned_by.empty() || node.cordoned_by == "gpumend"))
      node.cordoned_by = text_at(entry, {"manager"});
  }
  for (const Document& each : list_at(object, {"status", "conditions"})) {
    node.conditions[text_at(each, {"type"})] = {text_at(each, {"status"}), text_at(each, {"reason"}),
                                                text_at(each, {"message"}), text_at(each, {"lastTransitionTime"})};
  }
  const auto label = [&](const std::string& column) {
    return printable(text_at(metadata, {"labels", text_of(conventions.topology, column)}));
  };
  for (const auto& [column, key] : conventions.topology) {
    if (label(column).empty()) node.lacks.push_back(key);
  }
  node.place.location = {label("hall"), label("rack"), label("slot")};
  node.place.network_switch = label("switch");
  node.place.power_feed = label("power_feed");
  node.place.driver = label("driver");
  node.place.model = label("model");
  node.place.gpus = total(node.resources);
  node.for_gpus = std::ranges::any_of(map_at(object, {"status", "capacity"}),
                                      [&](const auto& each) { return is_gpu(each.first, conventions); });
  return node;
}

void set_taint(const Node& node, std::string_view key, bool present, Document& patch) {
  if (node.has_taint(key) == present) return;
  Document::array_t taints = taints_in(node.taints);
  std::erase_if(taints, [&](const Document& each) { return text_at(each, {"key"}) == key; });
  if (present) taints.push_back({{"key", key}, {"effect", "NoSchedule"}});
  make_at(patch, {"spec", "taints"}) = taints;
}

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
          .stays = notes.contains("kubernetes.io/config.mirror"),
          .gone_by = parse_time(text_at(metadata, {"deletionTimestamp"})),
          .purpose = text_at(metadata, {"labels", purpose_label}),
          .created = created,
          .started = parse_time(text_at(object, {"status", "startTime"})).value_or(created),
          .checkpointed = seconds ? Time(std::chrono::seconds(*seconds)) : parse_time(saved),
          .checkpoint_local = text_at(notes, {"gpumend.io/checkpoint-local"}) == "true"};
  for (const Document& each : list_at(object, {"status", "conditions"}))
    pod.ready =
        pod.ready || (text_at(each, {"type"}) == "Ready" && text_at(each, {"status"}) == "True" && !pod.gone_by);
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
  return pod;
}

}  // namespace gpumend::kube
