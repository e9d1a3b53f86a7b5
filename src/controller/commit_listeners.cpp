#include "controller/commit_listeners.h"

#include <limits>
#include <utility>

#include "drivers/driver.h"

namespace gpumend {

void CommitListeners::note(const Event& event, const Step& step) {
  if (listeners_.empty()) return;
  for (const NodeRecord& node : step.nodes) changed_.insert(node.name);
  // A read of the scheduler can change what a node is waiting for, even when nothing is stored.
  if (const auto* status = std::get_if<event::Status>(&event)) changed_.insert(status->node);
}

void CommitListeners::committed(const Drivers& drivers, const Engine& engine, const std::vector<HistoryEntry>& history,
                                Time now) {
  if (std::exchange(must_restart_, false)) start(drivers, engine, now);
  for (const NodeName& node : std::exchange(changed_, {})) {
    const auto notice = engine.notice(node, now);
    if (!notice) continue;
    for (const auto& listener : listeners_) listener->node_changed(*notice);
  }
  for (const auto& listener : listeners_) {
    for (const HistoryEntry& entry : history) listener->history_added(entry);
  }
}

void CommitListeners::start(const Drivers& drivers, const Engine& engine, Time now) {
  listeners_.clear();
  changed_.clear();
  const auto all_nodes = [&] {
    std::vector<NodeNotice> notices;
    for (const NodeSummary& each : engine.summaries("", std::numeric_limits<std::size_t>::max(), true, now)) {
      if (auto notice = engine.notice(each.name, now)) notices.push_back(std::move(*notice));
    }
    return notices;
  };
  const ListenerContext context{
      .observe_mode = engine.settings().policy.mode == Mode::observe,
      .all_nodes = all_nodes,
      .report_places = [this](Inventory places) { deliver_(event::Placed{std::move(places)}); },
      .report_requests =
          [this](const NodeName& node, std::vector<RepairRequest> requests) {
            deliver_(event::RequestsSeen{node, std::move(requests)});
          }};
  for (const Drivers::NamedDriver& each : drivers.in_use) {
    if (auto listener = each.driver->start_listener(context)) listeners_.push_back(std::move(listener));
  }
}

}  // namespace gpumend
