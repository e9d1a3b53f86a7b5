// The conversation with the scheduler. Every write follows a read that succeeded, and only a cordon that
// carries this incident's reason is ever lifted.

#include "engine/fleet/hosts.h"
#include "engine/node/node_step.h"
#include "engine/node/waiting.h"
#include "engine/write_holds.h"

namespace gpumend {
namespace {

Duration poll_interval(const Settings& settings, Duration waited) {
  return std::clamp<Duration>(waited / 10, settings.fastest_poll, settings.slowest_poll);
}

// A checkpoint dated further ahead than this is a mistake, and must not hide what is at stake.
constexpr Duration clock_skew = 1min;

// A request can sit in the scheduler's own queue long after its sender has given up.
void forget_old_releases(NodeRecord& node, const Fleet& fleet, Time now) {
  const Duration longest = std::max(stall_limit, timeouts_per_call * fleet.settings.scheduler_timeout);
  std::erase_if(node.releases_in_doubt, [&](Time sent) { return sent + longest <= now; });
}

}  // namespace

void Lifecycle::poll() {
  if (live_.call && now_ >= live_.call->expires) {
    live_.call.reset();
    scheduler_failed("a call was never answered");
  }
  if (!live_.call && now_ >= live_.next_look) {
    // Nothing that the first cordon needs depends on the jobs, and asking for them takes time.
    const bool without_jobs =
        in(Stage::planning) && incident().cordon.hold == CordonOwner::none && !incident().cordon.written;
    if (without_jobs) {
      step_.effects.emplace_back(effect::ReadNodeStatus{
          .node = node_.name, .call = begin_call(Call::Kind::without_jobs), .with_jobs = false, .urgent = true});
    } else {
      look();
    }
  }
  wake_by(live_.call ? live_.call->expires : live_.next_look);
}

void Lifecycle::look() {
  const bool evicted = (in(Stage::draining) || in(Stage::ticketed)) && incident().drain.blocked.empty();
  step_.effects.emplace_back(effect::ReadNodeStatus{node_.name, begin_call(Call::Kind::look), true,
                                                    neighbours_at_stake(),
                                                    evicted ? incident().drain.first_eviction : std::nullopt});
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
  if (in(Stage::retired) && !incident().remind_at) {  // the scheduler may no longer have it
    live_.next_look = now_ + fleet_.settings.silence;
    return;
  }
  live_.scheduler_error = error;
  live_.next_look = now_ + poll_interval(fleet_.settings, now_ - incident().stage_since);
  if (should_log("scheduler error", 1h)) page("A call to the scheduler failed, and will be tried again: " + error);
}

void Lifecycle::status(const event::Status& event) {
  const auto call = end_call(event.call);
  if (!call || call->stale) return;
  if (node_.seeks_cordon && event.status) take_back_cordon(*event.status);
  if (only_observes(whole_)) return status_while_observing(event.status);
  if (call->kind == Call::Kind::probe) return probed(event.status);
  if (call->kind == Call::Kind::idle || call->kind == Call::Kind::idle_after)
    return idle_status(event.status, call->kind == Call::Kind::idle_after);
  if (!out_of_service(node_)) return;
  if (!event.status) return scheduler_failed(event.status.error().message);
  take_status(*event.status);
  if (awaits_sweep(node_) && sweep_status()) return;
  if (live_.status.scheduled && !live_.status.cordoned) return see_no_cordon();
  if (adopt_hook_drain()) return;
  if (call->kind == Call::Kind::without_jobs) return look();
  see_cordon();
  if (node_.outage && !node_.outage->idle && live_.status.jobs.empty()) node_.outage->idle = now_;
  if (before_acting() && live_.status.responding && !incident().acted) reached();
  if (before_acting()) hold_or_plan();
  if (in(Stage::planning) && incident().repair) return look();  // it has other neighbours at stake than were looked at
  live_.next_look = now_ + poll_interval(fleet_.settings, now_ - incident().stage_since);
  if (in(Stage::awaiting_approval))
    live_.next_look = std::min(live_.next_look, repair().deadline.value_or(Time::max()));

  // The scheduler's own mark would not hold through a restart, and after one it is of gpumend's making.
  if (live_.status.automatic &&
      (in(Stage::draining) || in(Stage::retired) || (incident().acted && in(Stage::validating)))) {
    if (!cordon_is_held()) write_cordon();
    return;
  }
  if (in(Stage::retired)) {
    incident().remind_at.reset();
    // A technician relies on what it last showed.
    if (quarantine_of_host(fleet_, whole_) == nullptr) live_.next_look = now_ + fleet_.settings.silence;
  }
  if (in(Stage::validating)) validation_status();
  if (in(Stage::draining)) drain();
  if (node_.incident && waits_for_technician(incident())) clear_for_technician();
  if (!in(Stage::releasing)) return;

  if (blocker_to_releasing(fleet_, whole_, now_)) return;
  if (incident().cordon.hold == CordonOwner::foreign || !live_.status.scheduled) {
    return_to_service();
  } else if (live_.status.reachable || incident().forced) {
    lift_cordon(Call::Kind::uncordon);
  }
}

// If it is, the node is looked at again later.
bool Lifecycle::cordon_is_held() {
  const auto held = blocker_to_cordoning(fleet_, whole_, now_);
  if (!held) return false;
  live_.next_look =
      std::min(now_ + poll_interval(fleet_.settings, now_ - incident().stage_since), held->until.value_or(Time::max()));
  return true;
}

void Lifecycle::write_cordon() {
  // A validation that a person asked for goes on in observe only under the cordon that was already there.
  if (policy_.mode == Mode::observe) {
    incident().validation.requested = false;
    return;
  }
  step_.effects.emplace_back(effect::Cordon{node_.name, begin_call(Call::Kind::cordon), incident().cordon.reason});
}

// It is in doubt until it is answered. That is stored first, so that the next controller knows of it.
void Lifecycle::lift_cordon(Call::Kind kind) {
  forget_old_releases(node_, fleet_, now_);
  node_.releases_in_doubt.push_back(now_);
  step_.effects.emplace_back(effect::Uncordon{node_.name, begin_call(kind)});
}

void Lifecycle::take_status(const NodeStatus& status) {
  live_.status = status;
  live_.scheduler_error.clear();
  count_neighbours();
  for (Job& job : live_.status.jobs) {
    if (job.checkpointed > now_ + clock_skew) job.checkpointed.reset();
    fleet_.checkpoints.apply_to(job);
  }
}

// A drain that the node's own hook caused is gpumend's, and takes the incident's reason like any other.
bool Lifecycle::adopt_hook_drain() {
  CordonRecord& cordon = incident().cordon;
  const bool caused = node_.job_refused && *node_.job_refused + stall_limit >= incident().opened;
  const bool just_tried = cordon.written && cordon.hold == CordonOwner::none;
  if (!live_.status.by_script || !caused) return false;
  if (just_tried) {
    node_.job_refused.reset();
    return false;
  }
  if (cordon_is_held()) return true;
  if (should_log("hook's drain"))
    log(HistoryKind::cordon, fmt::format("Taking over the drain that its hook caused ('{}')", live_.status.reason));
  cordon.hold = CordonOwner::none;
  cordon.written = false;
  write_cordon();
  return true;
}

void Lifecycle::see_cordon() {
  CordonRecord& cordon = incident().cordon;
  const NodeStatus& seen = live_.status;
  // Some schedulers keep no reason. Then having written the cordon is the only proof there is.
  const bool ours = !seen.scheduled || seen.reason == cordon.reason || (seen.reason.empty() && cordon.written);
  if (ours && cordon.hold != CordonOwner::ours) {
    log(HistoryKind::cordon, seen.scheduled ? fmt::format("Cordoned, with the reason '{}'", cordon.reason)
                                            : "Marked out of service; there is no scheduler to cordon it in");
  } else if (!ours && (cordon.hold != CordonOwner::foreign || cordon.foreign_reason != seen.reason)) {
    log(HistoryKind::cordon,
        fmt::format("Someone else has the node cordoned ('{}'). That cordon is theirs to lift", seen.reason));
  }
  cordon.hold = ours ? CordonOwner::ours : CordonOwner::foreign;
  cordon.foreign_reason = ours ? "" : seen.reason;
  cordon.expected = ours;
  cordon.registration = seen.registration;
  cordon.held_for = incident().fault.signature;
  // Only now, since one that arrived in its time may not be noticed until long after.
  forget_old_releases(node_, fleet_, now_);
  if (!ours) cordon.written = false;
}

void Lifecycle::see_no_cordon() {
  CordonRecord& cordon = incident().cordon;
  if (cordon.expected && cordon.registration != live_.status.registration) {
    log(HistoryKind::cordon, "The node has registered anew with the scheduler, and so has lost its cordon");
    cordon.expected = false;
  }
  if (cordon.expected && !in(Stage::releasing) && !node_.releases_in_doubt.empty()) {
    log(HistoryKind::cordon,
        fmt::format("The cordon is gone. gpumend's own request of {} to lift it was never answered, and may have "
                    "arrived only now, so this is not taken for a person's override",
                    format_time(node_.releases_in_doubt.front())));
    node_.releases_in_doubt.erase(node_.releases_in_doubt.begin());
    cordon.expected = false;
  }
  if (in(Stage::releasing)) {
    return_to_service();
  } else if (cordon.expected) {
    if (in(Stage::retired))
      page("The node was retired, but takes jobs again. If that is a mistake, run 'gpumend retire'");
    constexpr std::string_view person = "scheduler";
    log(HistoryKind::release,
        "Someone lifted the cordon in the scheduler. That stands as an override: the node is in "
        "service without validation",
        person);
    end_repair(RepairState::cancelled, "someone lifted the cordon", person);
    end_requests(RequestState::dismissed, "someone lifted the cordon");
    dismiss_fault_of_cordon(person);
    close();
  } else if (std::exchange(cordon.written, false) && cordon.hold == CordonOwner::none) {
    scheduler_failed("it accepted the cordon, but does not show it");
  } else {
    cordon.hold = CordonOwner::none;
    if (in(Stage::ticketed) && incident().ticket.value_or(Ticket()).free_to_touch) declare_machine(false);
    if (!cordon_is_held()) return write_cordon();
    if (!untouched(node_)) return;
    enter(Stage::queued);
    take_out();
  }
}

void Lifecycle::written(const event::Written& event) {
  const auto call = end_call(event.call);
  const bool lifts = call && (call->kind == Call::Kind::uncordon || call->kind == Call::Kind::lift);
  if (lifts && !node_.releases_in_doubt.empty()) {
    node_.releases_in_doubt.pop_back();
    // A command that failed or was cut short may have handed its request over first.
    if (!event.result && !event.dropped) node_.releases_in_doubt.push_back(now_);
  }
  if (call && (event.called_off || (event.dropped && event.result))) {
    if (call->kind == Call::Kind::evict) live_.next_eviction = now_;
    if (call->kind == Call::Kind::unreserve) live_.next_unreserve = now_ + fleet_.settings.fastest_poll;
    if (out_of_service(node_)) live_.next_look = call->stale ? now_ : now_ + fleet_.settings.fastest_poll;
    return;
  }
  if (call && call->kind == Call::Kind::unreserve) {
    node_.reserved = !event.result;
    if (event.result) live_.next_unreserve = {};
    if (!event.result && should_log("unreserve", 1h))
      page("Its reservation keeps jobs off it, and could not be ended: " + event.result.error().message);
    return;
  }
  if (!call || !out_of_service(node_)) return;
  if (!event.result) {
    scheduler_failed(event.result.error().message);
    return;
  }
  if (call->kind == Call::Kind::cordon) incident().cordon.written = true;
  if (call->kind == Call::Kind::evict && !call->stale) note_blocked(event.blocked);
  if (call->kind == Call::Kind::reserve && !call->stale) incident().validation.proof = FabricValidation::lift;
  if (call->kind == Call::Kind::uncordon && !call->stale) {
    return_to_service();
  } else if (call->kind != Call::Kind::cordon || !live_.status.automatic) {
    live_.next_look = now_;
  }
}

void Lifecycle::return_to_service() {
  const Incident& open = incident();
  if (open.makes_room) {
    log(HistoryKind::cordon, "The node is in service again with its fault still open, and waits for room");
    return close();
  }
  const bool held = open.cordon.hold == CordonOwner::foreign && live_.status.cordoned;
  log(HistoryKind::release,
      held ? fmt::format("Done with the node, which stays cordoned by someone else ('{}')", open.cordon.foreign_reason)
           : fmt::format("Returned to service after {}{}",
                         format_duration(std::chrono::round<std::chrono::seconds>(now_ - open.opened)),
                         load_caveat() + absent_parts_caveat()));
  if (held) page("The node is sound again, and waits for whoever cordoned it to lift that");
  if (open.acted) node_.returned = now_;
  end_requests(RequestState::succeeded, open.acted ? "the node was repaired and validated" : "the node was validated");
  if (fleet_.settings.fabric.sweeps && open.fault.component.kind == ComponentKind::network &&
      !fleet_.fabric.passed_since(node_coverage(node_.name), open.validation.proof == FabricValidation::none
                                                                 ? now_
                                                                 : open.validation.proof_since)) {
    fleet_.fabric.want(node_.name, "after the repair of " + node_.name.str(), now_);
  } else {
    fleet_.fabric.wanted.erase(node_.name);
  }
  node_.noted.clear();
  close();
}

}  // namespace gpumend
