// A silent agent is a broken monitor. The node is at fault only if the scheduler cannot reach it either.

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr Duration slowest_probe = 1h;

}  // namespace

void Lifecycle::watch_silence() {
  const Duration limit = fleet_.settings.silence;
  const Time last = live_.heard.value_or(live_.listening_since);
  if (live_.call && now_ >= live_.call->expires) live_.call.reset();
  if (live_.call) return wake_by(live_.call->expires);
  if (now_ < last + limit) return wake_by(last + limit);
  if (now_ >= live_.next_look) {
    live_.next_look = now_ + std::min(std::max(limit, (now_ - last) / 2), slowest_probe);
    if (policy_.mode == Mode::observe) {
      report_silence();
    } else if (suspension(fleet_, whole_, SuspensionKind::maintenance, now_) == nullptr &&
               suspension(fleet_, whole_, SuspensionKind::exclusion, now_) == nullptr) {
      step_.effects.emplace_back(effect::ReadNodeStatus{node_.name, begin_call(Call::Kind::probe), false});
    }
  }
  wake_by(live_.next_look);
}

void Lifecycle::report_silence() {
  if (should_log("silent", 24h)) page("The agent is silent, so faults go unseen. That alone takes no node out");
}

void Lifecycle::probed(const Result<NodeStatus>& status) {
  const Duration silent = now_ - live_.heard.value_or(live_.listening_since);
  const bool known = std::ranges::count(node_.signals, unreachable_signature, &Signal::signature) > 0;
  if (out_of_service(node_) || known || silent < fleet_.settings.silence) return;
  // A node that a person has cordoned may well be off because they turned it off.
  if (!status || status->responding || (status->cordoned && !status->automatic)) return report_silence();
  take_signals({{.signature = std::string(unreachable_signature),
                 .text = fmt::format("The agent has been silent for {}, and the scheduler cannot reach the node",
                                     format_duration(std::chrono::floor<std::chrono::seconds>(silent)))}},
               worst_fault().has_value());
}

// The agent or the scheduler has heard from the node.
void Lifecycle::reached() {
  if (in(Stage::repairing) || std::ranges::count(node_.signals, unreachable_signature, &Signal::signature) == 0) return;
  std::erase_if(node_.signals, [](const Signal& each) { return each.signature == unreachable_signature; });
  review(true);
}

}  // namespace gpumend
