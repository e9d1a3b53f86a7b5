// The conversation with the scheduler. Every write follows a read that succeeded, and only a cordon that
// carries this incident's reason is ever lifted.

#include "engine/lifecycle.h"
#include "engine/waiting.h"

namespace gpumend {
namespace {

// Looks are frequent while things move, and rare for a node that has waited for hours.
Duration poll_interval(Duration waited) { return std::clamp<Duration>(waited / 10, 1s, 30s); }

// A call may wait its turn behind others, and be several commands.
constexpr int timeouts_per_call = 10;

}  // namespace

void Lifecycle::poll() {
  if (live_.call && now_ >= live_.call->expires) {
    live_.call.reset();
    scheduler_failed("a call was never answered");
  }
  if (!live_.call && now_ >= live_.next_look) {
    // Nothing that the first cordon needs depends on the jobs, and asking for them takes time.
    const bool glance = in(Stage::planning) && incident().cordon.hold == Hold::none && !incident().cordon.written;
    step_.effects.emplace_back(
        effect::Look{node_.name, begin_call(glance ? Call::Kind::glance : Call::Kind::look), !glance});
  }
  wake_by(live_.call ? live_.call->expires : live_.next_look);
}

std::uint64_t Lifecycle::begin_call(Call::Kind kind) {
  live_.call = Call{++fleet_.calls, kind, now_ + timeouts_per_call * fleet_.settings.scheduler_timeout};
  return fleet_.calls;
}

std::optional<Call> Lifecycle::end_call(std::uint64_t id) {
  if (!live_.call || live_.call->id != id) return std::nullopt;
  return std::exchange(live_.call, std::nullopt);
}

void Lifecycle::scheduler_failed(const std::string& error) {
  live_.scheduler_error = error;
  live_.next_look = now_ + poll_interval(now_ - incident().stage_since);
  if (first_mention("scheduler error", 1h)) page("The scheduler could not be used, and will be tried again: " + error);
}

void Lifecycle::status(const event::Status& event) {
  const auto call = end_call(event.call);
  if (!call || call->stale || !out_of_service(node_)) return;
  if (!event.status) {
    scheduler_failed(event.status.error().message);
    return;
  }
  live_.status = *event.status;
  live_.scheduler_error.clear();
  if (live_.status.scheduled && !live_.status.cordoned) {
    see_no_cordon();
    return;
  }
  if (call->kind == Call::Kind::glance) {
    step_.effects.emplace_back(effect::Look{node_.name, begin_call(Call::Kind::look), true});
    return;
  }
  see_cordon();
  if (in(Stage::planning)) plan();
  if (in(Stage::awaiting_approval) || in(Stage::draining)) reconsider();
  live_.next_look = now_ + poll_interval(now_ - incident().stage_since);
  if (in(Stage::draining)) drain();
  if (!in(Stage::releasing)) return;

  if (incident().cordon.hold == Hold::foreign || !live_.status.scheduled) {
    return_to_service();
  } else if (live_.status.reachable || incident().forced) {
    step_.effects.emplace_back(effect::Uncordon{node_.name, begin_call(Call::Kind::uncordon)});
  }
}

void Lifecycle::see_cordon() {
  CordonRecord& cordon = incident().cordon;
  const NodeStatus& seen = live_.status;
  // Some schedulers keep no reason. Then having written the cordon is the only proof there is.
  const bool ours = !seen.scheduled || seen.reason == cordon.reason || (seen.reason.empty() && cordon.written);
  if (ours && cordon.hold != Hold::ours) {
    log(HistoryKind::cordon, seen.scheduled ? fmt::format("Cordoned, with the reason '{}'", cordon.reason)
                                            : "Marked out of service; there is no scheduler to cordon it in");
  } else if (!ours && (cordon.hold != Hold::foreign || cordon.foreign_reason != seen.reason)) {
    log(HistoryKind::cordon,
        fmt::format("Someone else has the node cordoned ('{}'). That cordon is theirs to lift", seen.reason));
  }
  cordon.hold = ours ? Hold::ours : Hold::foreign;
  cordon.foreign_reason = ours ? "" : seen.reason;
  cordon.expected = ours;
  if (!ours) cordon.written = false;
}

void Lifecycle::see_no_cordon() {
  CordonRecord& cordon = incident().cordon;
  if (in(Stage::releasing)) {
    return_to_service();
  } else if (cordon.expected) {
    constexpr std::string_view person = "scheduler";
    log(HistoryKind::release,
        "Someone lifted the cordon in the scheduler. That stands as an override: the node is in "
        "service without validation",
        person);
    end_repair(RepairState::cancelled, "someone lifted the cordon", person);
    node_.signals.clear();
    node_.noted.clear();
    close();
  } else if (std::exchange(cordon.written, false) && cordon.hold == Hold::none) {
    scheduler_failed("it accepted the cordon, but does not show it");
  } else {
    cordon.hold = Hold::none;
    step_.effects.emplace_back(effect::Cordon{node_.name, begin_call(Call::Kind::cordon), cordon.reason});
  }
}

void Lifecycle::written(const event::Written& event) {
  const auto call = end_call(event.call);
  if (!call || !out_of_service(node_)) return;
  if (!event.result) {
    scheduler_failed(event.result.error().message);
    return;
  }
  if (call->kind == Call::Kind::cordon) incident().cordon.written = true;
  if (call->kind == Call::Kind::uncordon && !call->stale) {
    return_to_service();
  } else {
    live_.next_look = now_;
  }
}

void Lifecycle::return_to_service() {
  const Incident& open = incident();
  const bool held = open.cordon.hold == Hold::foreign && live_.status.cordoned;
  log(HistoryKind::release,
      held ? fmt::format("Done with the node, which stays cordoned by someone else ('{}')", open.cordon.foreign_reason)
           : fmt::format("Returned to service after {}",
                         format_duration(std::chrono::round<std::chrono::seconds>(now_ - open.opened))));
  if (open.acted) node_.returned = now_;
  node_.noted.clear();
  close();
}

}  // namespace gpumend
