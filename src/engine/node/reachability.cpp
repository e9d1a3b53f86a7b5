#include "engine/node/reachability.h"

namespace gpumend {
namespace {

constexpr Duration slowest_probe = 1h;

}  // namespace

void page_for_silence(NodeLog& log) {
  if (log.should_log("silent", 24h)) log.page("The agent is silent, so faults go unseen. That alone takes no node out");
}

void Reachability::watch_silence() {
  if (record_.membership.absence) return;
  const Duration limit = settings().silence;
  const Time last = node_.live.agent.silent_since();
  scheduler_.give_up_overdue_call(now_);
  if (scheduler_.call()) return cordoning_.wake_when_call_expires();
  if (now_ < last + limit) return wake_by(last + limit);
  if (now_ >= scheduler_.next_read()) {
    scheduler_.read_at(now_ + std::min(std::max(limit, (now_ - last) / 2), slowest_probe));
    if (!may_open_incident() && !settings().lists_nodes) {  // so the scheduler's answer could lead to nothing
      page_for_silence(log_);
    } else if (!fleet_.is_under(SuspensionKind::maintenance, node_, now_) &&
               !fleet_.is_under(SuspensionKind::exclusion, node_, now_)) {
      request(effect::ReadNodeStatus{name(), cordoning_.begin_call(Call::Kind::read_in_service), false});
    }
  }
  wake_by(scheduler_.next_read());
}

void Reachability::take_status(const Result<NodeStatus>& status) {
  const Duration silent = now_ - node_.live.agent.silent_since();
  const bool known = signals_.has(unreachable_signature);
  if (out_of_service(record_) || known || record_.membership.absence || silent < settings().silence) return;
  if (!may_open_incident()) return page_for_silence(log_);
  // A node that a person has cordoned may well be off because they turned it off.
  if (!status || status->responding || (status->cordoned && !status->automatic)) return page_for_silence(log_);
  triage_.take_signals(
      {{.signature = std::string(unreachable_signature),
        .text = fmt::format("The agent has been silent for {}, and the scheduler cannot reach the node",
                            format_duration(std::chrono::floor<std::chrono::seconds>(silent)))}});
}

void Reachability::reached() {
  if (in<phase::Repairing>()) return;
  if (signals_.remove_if([](const Signal& each) { return each.signature == unreachable_signature; }))
    triage_.review(true);
}

}  // namespace gpumend
