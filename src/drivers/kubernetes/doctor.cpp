// What `gpumend doctor` asks of a cluster.

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/findings.h"
#include "drivers/kubernetes/kubernetes.h"

namespace gpumend {
namespace {

Result<std::string> gpus_on(const std::vector<kube::Node>& all, const Kubernetes::Options& options) {
  if (all.empty() && !options.selector.empty()) return fail("no Node matches '{}'", options.selector);
  const auto with_gpus = std::ranges::count_if(all, &kube::Node::has_gpus);
  if (with_gpus > 0) return fmt::format("on {}", counted(static_cast<std::size_t>(with_gpus), "node"));
  return fail(
      "no Node has any of {}, or a ResourceSlice of a GPU's driver, so no pod would be waited for; see "
      "scheduler.gpu_resources and scheduler.dra_drivers",
      join(options.conventions.gpu_resources, ", "));
}

std::string_view group_of(const std::string& resource) {
  if (resource == "jobs") return "batch";
  return resource.starts_with("resource") ? "resource.k8s.io" : "";
}

}  // namespace

DoctorCheck Kubernetes::may(const std::string& verb, const std::string& resource, const std::string& space) const {
  const auto parts = split(resource, '/');
  const Document attributes{{"verb", verb},
                            {"group", group_of(resource)},
                            {"resource", parts.front()},
                            {"subresource", parts.size() > 1 ? parts.back() : ""},
                            {"namespace", space}};
  return {fmt::format("scheduler: {} {}{}", verb, resource, space.empty() ? "" : " in " + space),
          api_.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                    {{"spec", {{"resourceAttributes", attributes}}}}, {})
              .and_then([&](const Document& review) -> Result<std::string> {
                if (true_at(review, {"status", "allowed"})) return "allowed";
                return fail("forbidden; deploy/kubernetes/rbac.yaml has the rule{}",
                            space == options_.own_namespace ? ", and scheduler.namespace says where Jobs run" : "");
              })};
}

DoctorCheck Kubernetes::reach(const std::string& subject) const {
  return {subject + ": API server", api_.get("/version", {}).map([](const Document& version) {
            return printable(text_at(version, {"gitVersion"}), 60);
          })};
}

// A cluster with a device plugin works without these rules.
std::vector<DoctorCheck> Kubernetes::check_dra_rules() const {
  std::vector<DoctorCheck> found;
  for (const auto& [resource, effect] : {std::pair("resourceslices", "GPUs that DRA publishes are not seen"),
                                         std::pair("resourceclaims", "each claim counts as one GPU")}) {
    DoctorCheck& check = found.emplace_back(may("list", resource, ""));
    check.warning = !check.found;
    if (check.warning) check.found = fmt::format("{}. Without it, {}", check.found.error().message, effect);
  }
  return found;
}

std::vector<DoctorCheck> Kubernetes::doctor_checks() const {
  std::vector<DoctorCheck> found{reach("scheduler")};
  if (!found.front().found) return found;
  found.insert(found.end(),
               {may("get", "nodes", ""), may("list", "nodes", ""), may("watch", "nodes", ""), may("patch", "nodes", ""),
                may("patch", "nodes/status", ""), may("list", "pods", ""), may("patch", "pods", ""),
                may("create", "pods/eviction", ""), may("create", "events", "default")});
  std::ranges::move(check_dra_rules(), std::back_inserter(found));
  const auto all = all_nodes({});
  if (!all) return found;
  found.push_back({"scheduler: GPUs", gpus_on(*all, options_)});
  const kube::Texts usual = kube::Conventions().topology;
  for (const auto& entry : options_.conventions.topology) {
    if (kube::text_of(usual, entry.first) == entry.second) continue;
    const auto labelled = static_cast<std::size_t>(std::ranges::count_if(
        *all, [&](const kube::Node& each) { return std::ranges::count(each.lacks, entry.second) == 0; }));
    found.push_back({"scheduler: topology." + entry.first, "on " + counted(labelled, "node")});
    if (labelled == 0) found.back().found = fail("no Node has the label {}", entry.second);
  }
  const auto running = pods("", "", "", {});
  if (!running) return found;
  std::vector<kube::Node> fleet = *all;
  if (options_.selector.empty()) std::erase_if(fleet, [](const kube::Node& each) { return !each.for_gpus; });
  std::ranges::move(kube::warnings_about(fleet, *running, options_.prevent_scale_down), std::back_inserter(found));
  return found;
}

}  // namespace gpumend
