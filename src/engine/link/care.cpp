#include "engine/link/care.h"

namespace gpumend {

void FabricCare::start() {
  // Their jobs' output went to the last run. Whatever wanted them asks again.
  for (FabricTest& test : std::exchange(fabric_.queue, {}))
    end_test(std::move(test), FabricTestState::cancelled, "the controller restarted");
  reconfigure();
}

void FabricCare::reconfigure() {
  fabric_.next_survey = fabric_.next_idle_look = now_;
  if (fabric_.running && !settings().sweeps) {
    end_test(std::move(fabric_.running->test), FabricTestState::cancelled, "sweeps are no longer configured");
    fabric_.running.reset();
  }
}

void FabricCare::finish() {
  fabric_.wake.reset();
  tend_surveys();
  tend_tests();
  for (const std::uint64_t id : changed_) {
    const FabricFault& fault = step_.fabric.faults.emplace_back(fabric_.faults.at(id));
    if (fault.state != FabricFaultState::closed) continue;
    fabric_.lately[subject_of(fault)] = fault;
    fabric_.faults.erase(id);
  }
}

void FabricCare::log(HistoryKind kind, std::string text, std::string_view actor) {
  step_.history.push_back({.time = now_, .kind = kind, .actor = std::string(actor), .text = std::move(text)});
}

void FabricCare::log(const FabricFault& fault, HistoryKind kind, std::string text, std::string_view actor) {
  log(kind, std::move(text), actor);
  step_.history.back().node = fault.device;
  changed_.insert(fault.id);
}

void FabricCare::page_daily(const std::string& key, std::string text) {
  const auto [last, fresh] = fabric_.paged.try_emplace(key, now_);
  if (!fresh && now_ < last->second + 24h) return;
  last->second = now_;
  log(HistoryKind::page, std::move(text));
}

void FabricCare::tell_node(const NodeName& name, const std::function<void(NodeStep&)>& handler) {
  const auto node = fleet_.nodes.find(name);
  if (node == fleet_.nodes.end()) return;
  NodeStep lifecycle(fleet_, node->second, out_);
  handler(lifecycle);
  lifecycle.finish();
}

const Suspension* FabricCare::order_on(const std::string& scope) const {
  return fleet_.holds.in_force_on(scope, now_);
}


}  // namespace gpumend
