#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "drivers/kubernetes/kubernetes.h"
#include "drivers/kubernetes/marks.h"
#include "platform/clock.h"

namespace gpumend {

// Keeps the Nodes and the engine in step, on threads of its own. Requests and failure domains go from the Nodes to
// `deliver`, and notices the other way. It works from what is, and not from what changed, so nothing that it misses
// is lost, but for Events.
class NodeMirror {
 public:
  struct Setup {
    std::shared_ptr<const Kubernetes> cluster;
    kube::NodeDetectors detectors;
    bool observes = false;  // so nothing is written on a node that has no notice
    std::function<void(Event)> deliver;
  };
  NodeMirror(Setup setup, const std::vector<NodeNotice>& notices);
  ~NodeMirror();

  // From any thread.
  void show(const NodeNotice& notice);
  void record(const HistoryEntry& entry);

 private:
  void watch(const std::stop_token& stop);
  [[nodiscard]] Result<std::string> relist(const std::stop_token& stop);
  void take(kube::Node node, bool deleted);
  void work(const std::stop_token& stop);
  [[nodiscard]] Result<> reconcile(const NodeName& name, const std::stop_token& stop);
  [[nodiscard]] Result<> post_event(const HistoryEntry& entry, const std::stop_token& stop);
  void deliver_places();
  void complain(const std::string& text);

  Setup setup_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<NodeName, kube::Node> nodes_;  // only the watch writes it, so it never goes back in time
  std::map<NodeName, NodeNotice> notices_;
  std::set<NodeName> stale_;
  std::deque<HistoryEntry> events_;
  bool places_changed_ = false;
  Instant complain_at_;
  std::jthread watcher_;
  std::jthread worker_;
};

}  // namespace gpumend
