#include "drivers/kubernetes/mirror.h"

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/dra.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr Duration first_retry = 250ms;
constexpr Duration slowest_retry = 10s;
constexpr Duration between_warnings = 1min;
// Each report costs the engine time in proportion to the fleet.
constexpr Duration between_reports_of_places = 5s;
// ResourceSlices are large and rarely change, so they are listed and not watched.
constexpr Duration between_counts_of_dra_gpus = 5min;
constexpr std::size_t max_events = 1000;

bool is_worth_an_event(HistoryKind kind) {
  using enum HistoryKind;
  return std::ranges::count(
             std::array{diagnosis, approval, cordon, drain, action, validation, release, ticket, page, request}, kind) >
         0;
}

bool same_requests(const std::vector<RepairRequest>& seen, const NodeNotice& notice) {
  const auto known = [&](const RepairRequest& each) {
    return std::ranges::any_of(notice.requests, [&](const RepairRequest& other) {
      // A request that the engine ignored is reported again, in case the engine would now accept it.
      return other.is(each) && (!other.standing() || other.state != RequestState::ignored);
    });
  };
  return std::ranges::all_of(seen, known) &&
         std::ranges::count_if(notice.requests, &RepairRequest::on_the_node) == std::ssize(seen);
}

}  // namespace

NodeMirror::NodeMirror(std::shared_ptr<const Kubernetes> cluster, kube::NodeDetectors detectors,
                       const ListenerContext& context)
    : cluster_(std::move(cluster)),
      detectors_(std::move(detectors)),
      observe_mode_(context.observe_mode),
      report_places_(context.report_places),
      report_requests_(context.report_requests) {
  for (const NodeNotice& notice : context.all_nodes()) {
    notices_[notice.node] = notice;
    if (notice.state != NodeState::in_service) stale_.insert(notice.node);
  }
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

NodeMirror::~NodeMirror() { watcher_.request_stop(); }

void NodeMirror::node_changed(const NodeNotice& notice) {
  const std::scoped_lock lock(mutex_);
  notices_[notice.node] = notice;
  stale_.insert(notice.node);
  changed_.notify_all();
}

void NodeMirror::history_added(const HistoryEntry& entry) {
  const std::scoped_lock lock(mutex_);
  const auto notice = entry.node ? notices_.find(*entry.node) : notices_.end();
  if (notice == notices_.end() || notice->second.observed || !is_worth_an_event(entry.kind)) return;
  if (events_.size() >= max_events) events_.pop_front();
  events_.push_back(entry);
  changed_.notify_all();
}

void NodeMirror::warn(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (steady_clock() < next_warning_) return;
  next_warning_ = steady_clock() + between_warnings;
  log_warning(text + "; will keep trying");
}

void NodeMirror::watch(const std::stop_token& stop) {
  const Kubernetes& cluster = *cluster_;
  const auto take_change = [&](std::string_view type, const Document& object) {
    if (auto node = kube::read_node(object, cluster.options().conventions)) take(std::move(*node), type == "DELETED");
  };
  std::string version;
  for (Duration pause{}; sleep_for(pause, stop);) {
    Result<> watched;
    if (version.empty()) watched = relist(stop).map([&](std::string listed) { version = std::move(listed); });
    if (watched) watched = cluster.api().watch(cluster.nodes_query(), version, take_change, stop);
    pause = watched ? first_retry : std::clamp(2 * pause, first_retry, slowest_retry);
    if (watched || stop.stop_requested()) continue;
    warn("cannot watch the Nodes: " + watched.error().message);
    // A version that a restored cluster has never reached would fail for ever.
    if (pause == slowest_retry) version.clear();
  }
}

Result<std::string> NodeMirror::relist(const std::stop_token& stop) {
  const Kubernetes& cluster = *cluster_;
  std::map<NodeName, kube::Node> all;
  const auto add = [&](const Document& object) {
    if (const auto node = kube::read_node(object, cluster.options().conventions)) all.emplace(node->name, *node);
  };
  return cluster.api().list(cluster.nodes_query(), add, stop).map([&](std::string version) {
    const std::scoped_lock lock(mutex_);
    nodes_ = std::move(all);
    for (const auto& [name, node] : nodes_) stale_.insert(name);
    places_changed_ = true;
    changed_.notify_all();
    return version;
  });
}

void NodeMirror::take(kube::Node node, bool deleted) {
  const std::scoped_lock lock(mutex_);
  const NodeName name = node.name;
  const auto known = nodes_.find(name);
  places_changed_ = places_changed_ || deleted || known == nodes_.end() || known->second.place != node.place;
  if (deleted) {
    nodes_.erase(name);
  } else {
    nodes_[name] = std::move(node);
    stale_.insert(name);
  }
  changed_.notify_all();
}

void NodeMirror::work(const std::stop_token& stop) {
  std::set<NodeName> failed;
  Instant retry_at = Instant::max();
  Instant place_at;
  NodeName last;
  while (!stop.stop_requested()) {
    if (steady_clock() >= next_dra_count_) count_dra_gpus(stop);
    std::unique_lock lock(mutex_);
    const auto places_due = [&] { return places_changed_ && steady_clock() >= place_at; };
    changed_.wait_for(lock, stop, 1s, [&] { return !stale_.empty() || !events_.empty() || places_due(); });
    if (steady_clock() >= retry_at) {
      stale_.merge(std::exchange(failed, {}));
      retry_at = Instant::max();
    }
    if (places_due()) {
      place_at = steady_clock() + between_reports_of_places;
      deliver_places();
    }
    std::optional<NodeName> name;
    if (!stale_.empty()) {  // in turn, so that a busy node starves no other
      const auto next = stale_.upper_bound(last);
      name = last = stale_.extract(next == stale_.end() ? stale_.begin() : next).value();
    }
    std::optional<HistoryEntry> entry;
    if (!events_.empty()) {
      entry = std::move(events_.front());
      events_.pop_front();
    }
    lock.unlock();

    Result<> done = name ? reconcile(*name, stop) : Result<>();
    if (!done && name) {
      failed.insert(*name);
      retry_at = std::min(retry_at, steady_clock() + slowest_retry / 2);
    }
    if (done && entry) done = post_event(*entry, stop);
    if (!done && !stop.stop_requested()) warn("cannot show a node's state in Kubernetes: " + done.error().message);
  }
}

// The lock is held.
void NodeMirror::deliver_places() {
  places_changed_ = false;
  Inventory places;
  for (const auto& [name, node] : nodes_) {
    Placement& place = places.emplace(name, node.place).first->second;
    const auto published = dra_gpus_.find(name.str());
    if (place.gpus == 0 && published != dra_gpus_.end()) place.gpus = published->second.count;
  }
  report_places_(std::move(places));
}

void NodeMirror::count_dra_gpus(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  next_dra_count_ = steady_clock() + between_reports_of_places;
  const bool needless = std::ranges::all_of(nodes_, [](const auto& each) { return each.second.has_gpus(); });
  lock.unlock();
  if (needless) return;
  next_dra_count_ = steady_clock() + between_counts_of_dra_gpus;
  auto counted = kube::read_dra_gpus(cluster_->api(), cluster_->options().conventions, "", stop);
  if (!counted && !stop.stop_requested()) warn("cannot list the ResourceSlices: " + counted.error().message);
  auto gpus = counted.value_or(std::nullopt);
  if (!gpus || *gpus == dra_gpus_) return;
  dra_gpus_ = std::move(*gpus);
  lock.lock();
  places_changed_ = true;
}

Result<> NodeMirror::reconcile(const NodeName& name, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto notice = notices_.contains(name) ? std::optional(notices_.at(name)) : std::nullopt;
  if (!nodes_.contains(name)) {
    lock.unlock();
    return notice ? reconcile_unwatched(*notice, stop) : Result<>();
  }
  const kube::Node node = nodes_.at(name);
  lock.unlock();

  if (notice) {
    auto seen = kube::requests_on(node, detectors_, *notice);
    if (!same_requests(seen, *notice)) report_requests_(name, std::move(seen));
  }
  const bool observed = notice ? notice->observed : observe_mode_;
  const NodeNotice* shown = notice ? &*notice : nullptr;

  // Only one write is made here. It comes back through the watch, as does any change that made it conflict, and the
  // node is then reconciled again.
  const std::string path = kube::path_of(name);
  const Document marks =
      observed ? kube::leftovers_of(node, shown) : kube::marks_for(node, shown, cluster_->options().prevent_scale_down);
  const Document condition = notice ? kube::condition_for(node, *notice, wall_clock()) : Document();
  if (marks.is_null() && condition.is_null())
    return notice && kube::needs_new_device_plugin(node, *notice) ? cluster_->restart_device_plugin(node, stop)
                                                                  : Result<>();
  const auto reply = cluster_->api().send(
      marks.is_null() ? KubeApi::patch(path + "/status", condition, true) : KubeApi::patch(path, marks), stop);
  if (!reply) return failure(reply);
  return reply->ok() || reply->status == 409 || reply->status == 404 ? Result<>() : KubeApi::refusal(*reply);
}

// A Node can leave the selector through its very repair: feature discovery takes its labels away when it is stopped.
Result<> NodeMirror::reconcile_unwatched(const NodeNotice& notice, const std::stop_token& stop) {
  if (cluster_->options().selector.empty()) return {};
  const auto found = cluster_->find_node(notice.node, stop);
  if (!found) return failure(found);
  const std::optional<kube::Node>& node = *found;
  if (!node || (node->labels.empty() && !node->cordon_is_ours())) return {};
  const Document marks = notice.observed ? kube::leftovers_of(*node, &notice)
                                         : kube::marks_for(*node, &notice, cluster_->options().prevent_scale_down);
  if (marks.is_null()) return {};
  const auto reply = cluster_->api().send(KubeApi::patch(kube::path_of(notice.node), marks), stop);
  if (!reply) return failure(reply);
  if (reply->status != 409) return reply->ok() || reply->status == 404 ? Result<>() : KubeApi::refusal(*reply);
  const std::scoped_lock lock(mutex_);
  stale_.insert(notice.node);
  return {};
}

Result<> NodeMirror::post_event(const HistoryEntry& entry, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto node = nodes_.find(entry.node.value_or(NodeName()));
  if (node == nodes_.end()) return {};
  const Document event{
      {"metadata", {{"generateName", "gpumend-"}}},
      {"involvedObject",
       {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node->first.str()}, {"uid", node->second.uid}}},
      {"type", entry.kind == HistoryKind::page || entry.kind == HistoryKind::diagnosis ? "Warning" : "Normal"},
      {"reason", "Gpumend" + kube::as_reason(name_of(entry.kind))},
      {"message", printable(entry.text)},
      {"source", {{"component", "gpumend"}}},
      {"firstTimestamp", kube::stamp_of(entry.time)},
      {"lastTimestamp", kube::stamp_of(entry.time)},
      {"count", 1}};
  lock.unlock();
  return cluster_->api().post("/api/v1/namespaces/default/events", event, stop).map(discard);
}

}  // namespace gpumend
