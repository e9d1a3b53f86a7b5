// Getting pods off a Node. All but the GPU Operator's go by the eviction API, which honours disruption budgets.

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/gpu_operator.h"
#include "drivers/kubernetes/kubernetes.h"
#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr std::size_t blockers_named = 3;
constexpr unsigned plugin_restarts_allowed = 2;
// A new plugin must register with the kubelet, which by default updates its Node every ten seconds.
constexpr Duration for_plugin_to_report = 1min;

std::string budget_in(const HttpReply& reply) {
  const Document status = parse_document(reply.body).value_or(Document());
  const auto& causes = list_at(status, {"details", "causes"});
  return printable(text_at(causes.empty() ? status : causes.front(), {"message"}), 300);
}

}  // namespace

bool covers_pod(const effect::Evict& evict, const kube::Pod& pod) {
  if (pod.gpus == 0 && !evict.bystanders) return false;
  return pod.loss.empty() || std::ranges::count(evict.accepted_losses, pod.loss) > 0;
}

Result<std::string> Kubernetes::evict_pod(const kube::Pod& pod, const std::stop_token& stop) const {
  if (pod.gone_by)
    return *pod.gone_by <= wall_clock() && !pod.finalizer.empty() ? "its finalizer " + pod.finalizer : "";
  // A StatefulSet's next pod has the same name, and is on another node.
  const Document eviction{{"apiVersion", "policy/v1"},
                          {"kind", "Eviction"},
                          {"metadata", {{"name", pod.name}, {"namespace", pod.space}}},
                          {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}};
  const auto reply = api_.send({"POST", pod.path() + "/eviction", {}, dump_document(eviction)}, stop);
  if (!reply) return failure(reply);
  if (reply->ok() || reply->status == 404 || reply->status == 409) return "";
  return contains(reply->body, "DisruptionBudget") ? budget_in(*reply) : KubeApi::refusal(*reply).value().message;
}

Result<std::string> Kubernetes::evict(const effect::Evict& evict, const std::stop_token& stop) const {
  const auto work = work_on(evict.node, stop);
  if (!work) return failure(work);
  std::vector<std::string> blocked;
  for (const kube::Pod& pod : work->pods) {
    if (!covers_pod(evict, pod)) continue;
    // Whatever protects one pod, be it a budget or an admission rule, says nothing of the others.
    const auto why = evict_pod(pod, stop);
    if (!why) return why;
    if (!why->empty()) blocked.push_back(printable(fmt::format("{}: {}", pod.describe(), *why)));
  }
  if (evict.gpu_holders && std::ranges::none_of(work->pods, [](const kube::Pod& pod) { return pod.gpus > 0; })) {
    const auto pause = [&](const kube::Node& read, Document& patch) -> Result<> {
      if (!read.cordoned) return fail("its cordon has just been lifted");
      kube::pause_holders(read, work->gpu_holders, patch);
      return {};
    };
    if (const auto paused = change(evict.node, pause, stop); !paused) return failure(paused);
  }
  const std::size_t more = blocked.size() - std::min(blocked.size(), blockers_named);
  blocked.resize(blocked.size() - more);
  if (more > 0) blocked.push_back(fmt::format("and {} more", more));
  return join(blocked, "; ");
}

Result<> Kubernetes::restart_device_plugin(const kube::Node& node, const std::stop_token& stop) const {
  const unsigned restarts = to_number<unsigned>(kube::text_of(node.annotations, kube::restarts_annotation)).value_or(0);
  if (restarts >= plugin_restarts_allowed) return {};
  const auto all = pods(node.name.str(), "", "", stop);
  if (!all) return failure(all);
  const auto plugin = std::ranges::find_if(*all, [](const kube::Pod& pod) {
    return pod.is_device_plugin && pod.ready && pod.ready_since + for_plugin_to_report <= wall_clock();
  });
  if (plugin == all->end()) return {};

  // It is counted first, and only if the Node is still as it was read. So neither a crash nor a stale read repeats it.
  const Document count{{"metadata",
                        {{"resourceVersion", node.version},
                         {"annotations", {{kube::restarts_annotation, std::to_string(restarts + 1)}}}}}};
  const auto reply = api_.send(KubeApi::patch(kube::path_of(node.name), count), stop);
  if (!reply) return failure(reply);
  if (reply->status == 409 || reply->status == 404) return {};
  if (!reply->ok()) return KubeApi::refusal(*reply);
  log_info(fmt::format("{}: restarting {}, which calls some GPUs unhealthy", node.name.str(), plugin->describe()));
  return evict_pod(*plugin, stop).and_then([&](const std::string& why) -> Result<> {
    if (why.empty()) return {};
    return fail("{} cannot be restarted: {}", plugin->describe(), why);
  });
}

}  // namespace gpumend
