#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "drivers/kubernetes/kubernetes.h"
#include "drivers/kubernetes/marks.h"
#include "platform/clock.h"

namespace gpumend {

// Keeps the Nodes and the engine in step, on threads of its own. It reports the requests and failure domains that the
// Nodes carry, and marks each Node with its state in gpumend. It compares whole states and does not replay changes, so
// a write that fails is made up for later. Only an Event can be lost.
class NodeMirror final : public CommitListener {
 public:
  NodeMirror(std::shared_ptr<const Kubernetes> cluster, kube::NodeDetectors detectors, const ListenerContext& context);
  ~NodeMirror() override;

  void node_changed(const NodeNotice& notice) override;
  void history_added(const HistoryEntry& entry) override;

 private:
  void watch(const std::stop_token& stop);
  [[nodiscard]] Result<std::string> relist(const std::stop_token& stop);
  void take(kube::Node node, bool deleted);
  void work(const std::stop_token& stop);
  [[nodiscard]] Result<> reconcile(const NodeName& name, const std::stop_token& stop);
  [[nodiscard]] Result<> reconcile_unwatched(const NodeNotice& notice, const std::stop_token& stop);
  [[nodiscard]] Result<> post_event(const HistoryEntry& entry, const std::stop_token& stop);
  void deliver_places();
  void count_dra_gpus(const std::stop_token& stop);
  void warn(const std::string& text);

  std::shared_ptr<const Kubernetes> cluster_;
  kube::NodeDetectors detectors_;
  bool observe_mode_;  // then a node that has no notice is only observed
  decltype(ListenerContext::report_places) report_places_;
  decltype(ListenerContext::report_requests) report_requests_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<NodeName, kube::Node> nodes_;  // only the watch writes it, so it never goes back in time
  std::map<NodeName, NodeNotice> notices_;
  std::set<NodeName> stale_;
  std::deque<HistoryEntry> events_;
  bool places_changed_ = false;
  Instant next_warning_;
  std::map<std::string, kube::DraGpus> dra_gpus_;  // only the worker uses this and the next
  Instant next_dra_count_;
  std::jthread watcher_;
  std::jthread worker_;
};

}  // namespace gpumend
