#include "drivers/kubernetes/kubernetes.h"

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/dra.h"
#include "drivers/kubernetes/gpu_operator.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr int tries_to_write = 5;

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

}  // namespace

std::string Kubernetes::nodes_query() const {
  return "/api/v1/nodes?labelSelector=" + percent_encoded(options_.selector);
}

Result<std::optional<kube::Node>> Kubernetes::find_node(const NodeName& name, const std::stop_token& stop) const {
  const auto reply = api_.send({.path = kube::path_of(name)}, stop);
  if (reply && reply->status == 404 &&
      kube::says_node_is_deleted(parse_document(reply->body).value_or(Document()), name))
    return std::nullopt;
  return KubeApi::document_in(reply)
      .and_then([&](const Document& object) { return kube::read_node(object, options_.conventions); })
      .map([](kube::Node read) { return std::optional(std::move(read)); });
}

Result<kube::Node> Kubernetes::node(const NodeName& name, const std::stop_token& stop) const {
  return find_node(name, stop).and_then([&](std::optional<kube::Node> found) -> Result<kube::Node> {
    if (!found) return fail("Kubernetes has no Node named {}", name.str());
    return std::move(*found);
  });
}

Result<kube::Node> Kubernetes::with_dra_gpus(kube::Node node, const std::stop_token& stop) const {
  if (!node.resources.empty()) return node;
  auto published = kube::read_dra_gpus(api_, options_.conventions, node.name.str(), stop);
  if (!published) return failure(published);
  if (auto& by_node = *published) node.add((*by_node)[node.name.str()]);
  return node;
}

Result<std::vector<kube::Node>> Kubernetes::all_nodes(const std::stop_token& stop) const {
  std::vector<kube::Node> all;
  const auto take = [&](const Document& object) {
    if (auto read = kube::read_node(object, options_.conventions)) all.push_back(std::move(*read));
  };
  if (const auto listed = api_.list(nodes_query(), take, stop); !listed) return failure(listed);
  if (std::ranges::all_of(all, &kube::Node::has_gpus)) return all;
  auto published = kube::read_dra_gpus(api_, options_.conventions, "", stop);
  if (!published) return failure(published);
  auto& by_node = *published;
  for (kube::Node& each : all) {
    if (by_node && !each.has_gpus()) each.add((*by_node)[each.name.str()]);
  }
  return all;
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
      .and_then([&](const std::string&) { return kube::add_claimed_gpus(api_, options_.conventions, all, stop); })
      .map([&] { return std::move(all); });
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
  std::ranges::copy_if(work.pods, std::back_inserter(work.gpu_holders), kube::is_gpu_holder);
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

// A Node's name is in lower case, so a machine that gpumend knows in capitals may be running pods all the same.
Result<NodeStatus> Kubernetes::status_of_missing(const NodeName& name, const std::stop_token& stop) const {
  const NodeName lowered = NodeName::parse(lower(name.str())).value_or(name);
  if (lowered.str() != name.str()) {
    const auto other = find_node(lowered, stop);
    if (!other) return failure(other);
    if (*other) return fail("Kubernetes calls it {0}; start its agent with --node {0}", lowered.str());
  }
  return NodeStatus{.membership = Membership::deleted};
}

Result<NodeStatus> Kubernetes::status(const effect::ReadNodeStatus& query, const std::stop_token& stop) const {
  auto found = find_node(query.node, stop);
  if (!found) return failure(found);
  std::optional<kube::Node>& plain = *found;
  if (!plain) return status_of_missing(query.node, stop);
  const auto read = with_dra_gpus(std::move(*plain), stop);
  if (!read) return failure(read);
  NodeStatus status = read->status();
  if (!query.with_jobs) return status;

  auto work = work_on(query.node, stop);
  if (!work) return failure(work);
  status.has_only_controller = work->has_only_controller;
  // Only its kubelet can confirm that a pod has gone, so on a dead node none ever does.
  const auto as_good_as_gone = [&](const kube::Pod& pod) {
    return !status.reachable && pod.gone_by && *pod.gone_by <= wall_clock();
  };
  std::erase_if(work->pods, as_good_as_gone);
  std::erase_if(work->gpu_holders, as_good_as_gone);
  status.gpu_holders = kube::describe_holders(*read, work->gpu_holders);
  for (const kube::Pod& pod : work->pods) {
    if (pod.gpus == 0) {
      if (query.evicted_at && pod.created > *query.evicted_at) continue;
      status.bystanders.push_back(pod.describe());
    } else if (std::ranges::count(status.jobs, printable(pod.job), &Job::id) == 0) {
      auto job = job_of(pod, stop);
      if (!job) return failure(job);
      status.jobs.push_back(std::move(*job));
    }
    if (!pod.loss.empty()) (pod.gpus == 0 ? status.bystander_losses : status.eviction_losses).push_back(pod.loss);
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
