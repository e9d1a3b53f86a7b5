#include "drivers/kubernetes/kubernetes.h"

#include "base/text.h"
#include "drivers/document.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr int tries_to_write = 5;
constexpr std::size_t blockers_named = 3;

// A job has saved its work when any of its pods says so.
void add_to(Job& job, const kube::Pod& pod) {
  job.started = job.gpus == 0 ? pod.started : std::min(job.started, pod.started);
  job.gpus += pod.gpus;
  if (pod.checkpointed <= job.checkpointed) return;
  job.checkpointed = pod.checkpointed;
  job.checkpoint_local = pod.checkpoint_local;
}

Job empty_job(const kube::Pod& pod) {
  return {.id = printable(pod.job), .owner = printable(pod.space), .service = printable(pod.service)};
}

std::string budget_in(const HttpReply& reply) {
  const Document status = parse_document(reply.body).value_or(Document());
  const auto& causes = list_at(status, {"details", "causes"});
  return printable(text_at(causes.empty() ? status : causes.front(), {"message"}), 300);
}

}  // namespace

std::string Kubernetes::nodes_query() const {
  return "/api/v1/nodes?labelSelector=" + percent_encoded(options_.selector);
}

Result<kube::Node> Kubernetes::node(const NodeName& name, const std::stop_token& stop) const {
  return api_.get(kube::path_of(name), stop).and_then([&](const Document& object) {
    return kube::read_node(object, options_.conventions);
  });
}

Result<std::vector<kube::Node>> Kubernetes::all_nodes(const std::stop_token& stop) const {
  std::vector<kube::Node> all;
  const auto take = [&](const Document& object) {
    if (auto read = kube::read_node(object, options_.conventions)) all.push_back(std::move(*read));
  };
  return api_.list(nodes_query(), take, stop).map([&](const std::string&) { return std::move(all); });
}

Result<std::vector<kube::Pod>> Kubernetes::pods(const std::string& node, const std::string& space,
                                                const std::string& selector, const std::stop_token& stop) const {
  const std::string fields =
      "status.phase!=Succeeded,status.phase!=Failed" + (node.empty() ? "" : ",spec.nodeName=" + node);
  std::vector<kube::Pod> all;
  return api_
      .list(
          fmt::format("/api/v1/{}pods?fieldSelector={}&labelSelector={}",
                      space.empty() ? "" : "namespaces/" + percent_encoded(space) + "/", percent_encoded(fields),
                      percent_encoded(selector)),
          [&](const Document& object) { all.push_back(kube::read_pod(object, options_.conventions)); }, stop)
      .map([&](const std::string&) { return std::move(all); });
}

Result<std::uint64_t> Kubernetes::replicas_elsewhere(const kube::Pod& pod, const std::stop_token& stop) const {
  if (pod.service.empty()) return 0;
  return pods("", pod.space, pod.replicas, stop).map([&](const std::vector<kube::Pod>& all) {
    return static_cast<std::uint64_t>(std::ranges::count_if(all, [&](const kube::Pod& each) {
      return each.service == pod.service && each.ready && each.node != pod.node;
    }));
  });
}

Result<Kubernetes::Work> Kubernetes::work_on(const NodeName& node, const std::stop_token& stop) const {
  auto all = pods(node.str(), "", "", stop);
  if (!all) return failure(all);
  Work work{std::move(*all)};
  const auto found = std::ranges::find(work.pods, options_.own_pod, &kube::Pod::uid);
  if (!options_.own_pod.empty() && found != work.pods.end()) {
    const auto standbys = replicas_elsewhere(*found, stop);
    if (!standbys) return failure(standbys);
    work.has_only_controller = *standbys == 0;
    // With no standby to go on with the repair, an eviction could leave every controller Pending behind the cordon.
    std::erase_if(work.pods, [&, service = found->service](const kube::Pod& pod) {
      return work.has_only_controller && (pod.uid == options_.own_pod || (!service.empty() && pod.service == service));
    });
  }
  std::erase_if(work.pods, [&](const kube::Pod& pod) {
    return pod.stays || (pod.purpose == "validation" && pod.space == options_.own_namespace);
  });
  return work;
}

Result<Job> Kubernetes::job_of(const kube::Pod& pod, const std::stop_token& stop) const {
  Job job = empty_job(pod);
  add_to(job, pod);
  if (!pod.group.empty()) {
    const auto group = pods("", pod.space, pod.group, stop);
    if (!group) return failure(group);
    for (const kube::Pod& each : *group) {
      if (each.uid != pod.uid && !each.node.empty()) add_to(job, each);
    }
  }
  // A pod that is not ready does not keep its service up, so its replicas are not counted.
  if (pod.service.empty() || !pod.ready) return job;
  return replicas_elsewhere(pod, stop).map([&](std::uint64_t others) {
    job.replicas = 1 + others;
    return job;
  });
}

Result<NodeStatus> Kubernetes::status(const effect::ReadNodeStatus& query, const std::stop_token& stop) const {
  auto status = node(query.node, stop).map([](const kube::Node& read) { return read.status(); });
  if (!status || !query.with_jobs) return status;
  const auto work = work_on(query.node, stop);
  if (!work) return failure(work);
  status->has_only_controller = work->has_only_controller;
  for (const kube::Pod& pod : work->pods) {
    // Only its kubelet can confirm that a pod has gone, so on a dead node none ever does.
    if (!status->reachable && pod.gone_by && *pod.gone_by <= wall_clock()) continue;
    if (pod.gpus == 0) {
      if (query.evicted_at && pod.created > *query.evicted_at) continue;
      status->bystanders.push_back(printable(fmt::format("the pod {}/{}", pod.space, pod.name)));
    } else if (std::ranges::count(status->jobs, printable(pod.job), &Job::id) == 0) {
      auto job = job_of(pod, stop);
      if (!job) return failure(job);
      status->jobs.push_back(std::move(*job));
    }
  }
  return status;
}

Result<> Kubernetes::change(const NodeName& name, const std::function<Result<>(const kube::Node&, Document&)>& edit,
                            const std::stop_token& stop) const {
  for (int tries = 1;; ++tries) {
    const auto read = node(name, stop);
    if (!read) return failure(read);
    Document patch;
    if (auto edited = edit(*read, patch); !edited || patch.is_null()) return edited;
    make_at(patch, {"metadata", "resourceVersion"}) = read->version;
    const auto reply = api_.send(KubeApi::patch(kube::path_of(name), patch), stop);
    if (!reply) return failure(reply);
    if (reply->ok()) return {};
    if (reply->status != 409 || tries == tries_to_write) return KubeApi::refusal(*reply);
  }
}

Result<> Kubernetes::cordon(const effect::Cordon& cordon, const std::stop_token& stop) const {
  return change(
      cordon.node,
      [&](const kube::Node& read, Document& patch) -> Result<> {
        if (read.cordoned && !read.cordon_is_ours()) return {};  // the next read shows whose it is
        make_at(patch, {"spec", "unschedulable"}) = true;
        make_at(patch, {"metadata", "annotations", kube::cordon_annotation}) = cordon.reason;
        return {};
      },
      stop);
}

Result<> Kubernetes::uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const {
  return change(
      uncordon.node,
      [](const kube::Node& read, Document& patch) -> Result<> {
        if (read.cordoned && !read.cordon_is_ours()) return fail("it has just been {}", read.status().reason);
        make_at(patch, {"spec", "unschedulable"}) = nullptr;
        make_at(patch, {"metadata", "annotations", kube::cordon_annotation}) = nullptr;
        kube::set_taint(read, kube::cordon_taint, false, patch);
        return {};
      },
      stop);
}

Result<> Kubernetes::reserve(const effect::Reserve& reserve, const std::stop_token& stop) const {
  return change(
      reserve.node,
      [&](const kube::Node& read, Document& patch) {
        kube::set_taint(read, kube::reserved_taint, reserve.on, patch);
        return Result<>();
      },
      stop);
}

Result<std::string> Kubernetes::evict(const effect::Evict& evict, const std::stop_token& stop) const {
  const auto work = work_on(evict.node, stop);
  if (!work) return failure(work);
  std::vector<std::string> blocked;
  for (const kube::Pod& pod : work->pods) {
    if (pod.gpus == 0 && !evict.bystanders) continue;
    const auto block = [&](const std::string& why) {
      blocked.push_back(printable(fmt::format("the pod {}/{}: {}", pod.space, pod.name, why)));
    };
    if (pod.gone_by && *pod.gone_by <= wall_clock() && !pod.finalizer.empty()) block("its finalizer " + pod.finalizer);
    if (pod.gone_by) continue;
    // A StatefulSet's next pod has the same name, and is on another node.
    const Document eviction{{"apiVersion", "policy/v1"},
                            {"kind", "Eviction"},
                            {"metadata", {{"name", pod.name}, {"namespace", pod.space}}},
                            {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}};
    const auto reply = api_.send({"POST", pod.path() + "/eviction", {}, dump_document(eviction)}, stop);
    if (!reply) return failure(reply);
    if (reply->ok() || reply->status == 404 || reply->status == 409) continue;
    // Whatever protects one pod, be it a budget or an admission rule, says nothing of the others.
    block(contains(reply->body, "DisruptionBudget") ? budget_in(*reply) : KubeApi::refusal(*reply).value().message);
  }
  const std::size_t more = blocked.size() - std::min(blocked.size(), blockers_named);
  blocked.resize(blocked.size() - more);
  if (more > 0) blocked.push_back(fmt::format("and {} more", more));
  return join(blocked, "; ");
}

Result<> Kubernetes::notify(const effect::Notify& notify, const std::stop_token& stop) const {
  auto told = work_on(notify.node, stop).map([](Work work) { return std::move(work.pods); });
  if (!told) return failure(told);
  std::erase_if(*told, [](const kube::Pod& pod) { return pod.gpus == 0; });
  // The rank that saves the job's work may be on any of its nodes.
  for (const kube::Pod& pod : std::vector(*told)) {
    if (pod.group.empty()) continue;
    for (kube::Pod& other : pods("", pod.space, pod.group, stop).value_or(std::vector<kube::Pod>())) {
      if (std::ranges::count(*told, other.uid, &kube::Pod::uid) == 0) told->push_back(std::move(other));
    }
  }
  Document notes{{"gpumend.io/notice", notify.text}};
  if (notify.ask_to_checkpoint) notes["gpumend.io/checkpoint-requested"] = format_time(wall_clock());
  Result<> all;
  for (const kube::Pod& pod : *told) {
    const auto reply =
        api_.send(KubeApi::patch(pod.path(), {{"metadata", {{"uid", pod.uid}, {"annotations", notes}}}}), stop);
    if (!reply) return failure(reply);
    if (!reply->ok() && reply->status != 404) all = KubeApi::refusal(*reply);
  }
  return all;
}

Result<std::vector<ListedNode>> Kubernetes::nodes(const std::stop_token& stop) const {
  return all_nodes(stop).map([&](const std::vector<kube::Node>& all) {
    std::vector<ListedNode> listed;
    for (const kube::Node& each : all) {
      if (!options_.selector.empty() || each.for_gpus) listed.push_back({.name = each.name, .instance = each.uid});
    }
    return listed;
  });
}

Result<std::vector<PlacedJob>> Kubernetes::jobs(const std::stop_token& stop) const {
  return pods("", "", "", stop).map([](const std::vector<kube::Pod>& all) {
    std::map<std::string, PlacedJob> by_id;
    for (const kube::Pod& pod : all) {
      const auto node = NodeName::parse(pod.node);
      if (pod.gpus == 0 || pod.stays || !node) continue;
      PlacedJob& placed = by_id.try_emplace(pod.job, PlacedJob{empty_job(pod)}).first->second;
      add_to(placed.job, pod);
      if (std::ranges::count(placed.nodes, *node) == 0) placed.nodes.push_back(*node);
    }
    std::vector<PlacedJob> placed;
    placed.reserve(by_id.size());
    for (auto& [id, each] : by_id) placed.push_back(std::move(each));
    return placed;
  });
}

}  // namespace gpumend
