#include "drivers/kubernetes/objects.h"

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/autoscalers.h"
#include "drivers/kubernetes/gpu_operator.h"
#include "drivers/kubernetes/providers.h"

namespace gpumend::kube {
namespace {

constexpr double max_gpus = 1e6;

Texts keys_under(std::string_view prefix, const Document::object_t& all) {
  Texts found;
  for (const auto& [key, value] : all) {
    if (key.starts_with(prefix)) found[key] = text_at(value, {});
  }
  return found;
}

bool is_gpu(const std::string& resource, const Conventions& conventions) {
  return std::ranges::any_of(conventions.gpu_resources,
                             [&](const std::string& each) { return matches_glob(each, resource); });
}

Document::array_t taints_in(const std::string& text) { return list_at(parse_document(text).value_or(Document()), {}); }

}  // namespace

std::map<std::string, std::uint64_t> gpus_in(const Document& resources, const Conventions& conventions) {
  std::map<std::string, std::uint64_t> gpus;
  for (const auto& resource : map_at(resources, {})) {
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

std::string text_of(const Texts& texts, const std::string& key) {
  const auto found = texts.find(key);
  return found == texts.end() ? "" : found->second;
}

void Node::add(const DraGpus& published) {
  dra = published;
  if (resources.empty()) place.gpus = published.count;
  for_gpus = for_gpus || published.count > 0;
}

bool Node::has_unhealthy_gpus() const { return total(allocatable) < total(resources); }

std::string Node::why_unfit() const {
  if (has_paused_holders(*this)) return "the GPU Operator's labels are still paused for its GPU reset";
  if (has_unhealthy_gpus()) {
    return fmt::format("Kubernetes can allocate only {} of its {} GPUs; see the log of the device plugin's pod there",
                       total(allocatable), total(resources));
  }
  if (dra && dra->tainted > 0) {
    return fmt::format("the DRA driver has tainted {} of its {} GPUs; restart that driver's kubelet plugin there",
                       dra->tainted, dra->count);
  }
  // Unless its ResourceSlices could be read, it may have gone over to DRA.
  return for_gpus && dra && !has_gpus() ? std::string(shows_no_gpus) : "";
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
  NodeStatus status{.cordoned = cordoned,
                    .reachable = state == "True",
                    .responding = state != "Unknown",
                    .registration = uid,
                    .instance = uid,
                    .unfit = why_unfit()};
  // The driver's pod runs only where this label is true. It is "pre-installed" where the host has its own driver.
  if (text_of(deploy_labels, driver_label) == "true") status.lifts_cordons = "NVIDIA's GPU Operator";
  if (cordoned)
    status.reason = printable(cordon_is_ours() ? text_of(annotations, cordon_annotation)
                                               : "cordoned by " + (cordoned_by.empty() ? "someone" : cordoned_by));
  return status;
}

Result<Node> read_node(const Document& object, const Conventions& conventions) {
  const Document& metadata = at(object, {"metadata"});
  const auto name = NodeName::parse(text_at(metadata, {"name"}));
  if (!name || text_at(metadata, {"resourceVersion"}).empty()) return fail("Kubernetes answered, but not with a Node");
  Node node{
      .name = *name,
      .uid = text_at(metadata, {"uid"}),
      .version = text_at(metadata, {"resourceVersion"}),
      .labels = keys_under("gpumend.io/", map_at(metadata, {"labels"})),
      .annotations = keys_under("gpumend.io/", map_at(metadata, {"annotations"})),
      .deploy_labels = keys_under(deploy_label_prefix, map_at(metadata, {"labels"})),
      .taints = dump_document(at(object, {"spec", "taints"})),
      .cordoned = true_at(object, {"spec", "unschedulable"}),
      .resources = gpus_in(at(object, {"status", "capacity"}), conventions),
      .allocatable = gpus_in(at(object, {"status", "allocatable"}), conventions),
      .upgraded_by_operator = text_at(metadata, {"annotations", "nvidia.com/gpu-driver-upgrade-enabled"}) == "true",
      .of_karpenter = at(metadata, {"labels"}).contains("karpenter.sh/nodepool"),
      .place = {.node = *name}};
  for (const std::string_view key : scale_down_annotations) {
    if (const Document& value = at(metadata, {"annotations", key}); !value.is_null())
      node.annotations[std::string(key)] = text_at(value, {});
  }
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
  if (const auto rental = rental_of(text_at(object, {"spec", "providerID"}))) {
    node.place.provider = rental->provider;
    node.place.instance_id = rental->instance_id;
  }
  node.for_gpus = text_of(node.deploy_labels, dra_plugin_label) == "true" || has_paused_holders(node) ||
                  std::ranges::any_of(map_at(object, {"status", "capacity"}),
                                      [&](const auto& each) { return is_gpu(each.first, conventions); });
  return node;
}

bool says_node_is_deleted(const Document& answer, const NodeName& node) {
  return text_at(answer, {"kind"}) == "Status" && text_at(answer, {"reason"}) == "NotFound" &&
         text_at(answer, {"details", "kind"}) == "nodes" && text_at(answer, {"details", "name"}) == node.str();
}

void set_taint(const Node& node, std::string_view key, bool present, Document& patch) {
  if (node.has_taint(key) == present) return;
  Document::array_t taints = taints_in(node.taints);
  std::erase_if(taints, [&](const Document& each) { return text_at(each, {"key"}) == key; });
  if (present) taints.push_back({{"key", key}, {"effect", "NoSchedule"}});
  make_at(patch, {"spec", "taints"}) = taints;
}

}  // namespace gpumend::kube
