#include "engine/node/cordoning.h"

#include "engine/cordon_reason.h"
#include "engine/node/jobs_at_stake.h"

namespace gpumend {
namespace {

// A checkpoint that is dated further ahead than this is a mistake, and must not hide what is at stake.
constexpr Duration clock_skew = 1min;

}  // namespace

std::uint64_t Cordoning::begin_call(Call::Kind kind) {
  const Call call{out_.new_call(), kind, now_ + timeouts_per_call * settings().scheduler_timeout};
  scheduler_.begin(call);
  return call.id;
}

void Cordoning::wake_when_call_expires() {
  if (const std::optional<Call>& call = scheduler_.call()) wake_by(call->expires);
}

// ---- Reads

void Cordoning::poll() {
  if (record_.membership.gone()) return;
  if (scheduler_.give_up_overdue_call(now_)) failed("a call was never answered");
  if (!scheduler_.call() && now_ >= scheduler_.next_read()) {
    const Cordon& cordon = incident().cordon;
    // Nothing that the first cordon needs depends on the jobs, and asking for them takes time.
    if (in<phase::Planning>() && !cordon.in_place() && !cordon.unconfirmed()) {
      request(effect::ReadNodeStatus{
          .node = name(), .call = begin_call(Call::Kind::read_without_jobs), .with_jobs = false, .urgent = true});
    } else {
      read();
    }
  }
  if (!scheduler_.call()) wake_by(scheduler_.next_read());
  wake_when_call_expires();
}

void Cordoning::read() {
  const Drain& drain = incident().drain;
  const bool evicted = in<phase::Draining, phase::Ticketed>() && drain.blocked.empty();
  request(effect::ReadNodeStatus{.node = name(),
                                 .call = begin_call(Call::Kind::read),
                                 .neighbours = neighbours_at_stake(fleet_, node_, now_),
                                 .evicted_at = evicted ? drain.first_eviction : std::nullopt});
}

Time Cordoning::next_poll() const {
  const Duration waited = now_ - incident().phase_since;
  return now_ + std::clamp<Duration>(waited / 10, settings().fastest_poll, settings().slowest_poll);
}

void Cordoning::read_again_later() { scheduler_.read_at(next_poll()); }

void Cordoning::take_status(const NodeStatus& status) {
  NodeStatus shown = status;
  if (!shows_its_neighbours(shown, fleet_, node_, now_)) shown.neighbours.clear();
  const auto wait_of = [&](const NodeName& neighbour) {
    return fleet_.policy_of(neighbour).policy->wait_for_idle.deadline.value_or(Duration{});
  };
  scheduler_.take_status(std::move(shown), now_, wait_of, [&](Job& job) {
    if (job.checkpointed > now_ + clock_skew) job.checkpointed.reset();
    fleet_.checkpoints.apply_to(job);
  });
}

void Cordoning::failed(const std::string& error) {
  // Once a retired node's cordon has been confirmed, the scheduler may well no longer have the node.
  if (in<phase::Retired>() && !incident().remind_at) return scheduler_.read_at(now_ + settings().silence);
  scheduler_.set_error(error);
  read_again_later();
  if (log_.should_log("scheduler error", 1h))
    log_.page("A call to the scheduler failed, and will be tried again: " + error);
}

// ---- The cordon

bool Cordoning::is_held() {
  const auto held = blocked(Intent::cordon);
  if (held) scheduler_.read_at(std::min(next_poll(), held->until.value_or(Time::max())));
  return held.has_value();
}

void Cordoning::write() {
  // In the mode observe, a validation that a person asked for goes on only under the cordon that was already there.
  if (phase::Validating* validation = policy_.observes() ? case_.edit().validation() : nullptr) {
    validation->requested = false;
    return;
  }
  request(effect::Cordon{name(), begin_call(Call::Kind::cordon),
                         must_keep_reason_true() ? true_cordon_reason(record_) : incident().cordon.reason()});
}

void Cordoning::secure_foreign() {
  if (log_.should_log("secure " + status().reason, 1h)) {
    log_.write(HistoryKind::cordon,
               "A restart could lift that cordon, so gpumend drains the node with the same reason. It is still theirs "
               "to lift");
  }
  request(effect::Cordon{name(), begin_call(Call::Kind::secure_foreign_cordon), status().reason});
}

// Even where no operator reads the reason, a restore goes by it to tell whether the node is retired.
bool Cordoning::must_keep_reason_true() const {
  if (status().shows_reason) return true;
  const std::optional<CordonReason> shown = CordonReason::parse(status().reason);
  return shown && (shown->signature == retired_signature) != in<phase::Retired>();
}

void Cordoning::keep_reason_true() {
  if (!must_keep_reason_true() || !incident().cordon.is_ours() || scheduler_.call() || policy_.observes() ||
      in<phase::Repairing, phase::Releasing>())
    return;
  const std::string reason = true_cordon_reason(record_);
  if ((status().reason == reason && status().reason_edit == ReasonEdit::none) || blocked(Intent::cordon)) return;
  if (!scheduler_.may_restate(reason + status().reason, now_, settings().slowest_poll)) return;
  if (status().reason_edit == ReasonEdit::replaced && log_.should_log("reason " + status().reason, 1h)) {
    const std::string edit = status().reason.empty()
                                 ? "cleared the cordon's reason"
                                 : fmt::format("wrote its own reason over gpumend's ('{}')", status().reason);
    log_.write(
        HistoryKind::cordon,
        fmt::format("The scheduler {}. No person did that, so the cordon is still gpumend's, and gets its reason back",
                    edit));
  }
  write();
}

void Cordoning::see_cordon() {
  Cordon& cordon = case_.edit().cordon;
  const bool changed = cordon.see(status(), incident().fault.signature);
  if (changed && cordon.is_ours()) {
    log_.write(HistoryKind::cordon, status().scheduled
                                        ? fmt::format("Cordoned, with the reason '{}'", cordon.reason())
                                        : "Marked out of service; there is no scheduler to cordon it in");
  } else if (changed && cordon.is_schedulers_own()) {
    log_.write(HistoryKind::cordon, "The cordon is not gpumend's: " + cordon.describe_holder());
  } else if (changed) {
    log_.write(
        HistoryKind::cordon,
        fmt::format("Someone else has the node cordoned ('{}'). That cordon is theirs to lift", status().reason));
  }
  // This is done only while a cordon is there, because a release that arrived in time may be noticed long after.
  forget_old_releases();
}

// A request can sit in the scheduler's own queue long after its sender has given up.
void Cordoning::forget_old_releases() {
  const Duration longest = std::max(stall_limit, timeouts_per_call * settings().scheduler_timeout);
  std::erase_if(releases_in_doubt_, [&](Time sent) { return sent + longest <= now_; });
}

// The doubt is stored before the request goes out, so that the next controller knows of it too.
void Cordoning::lift(Call::Kind kind) {
  forget_old_releases();
  doubt_a_release();
  request(effect::Uncordon{name(), begin_call(kind)});
}

void Cordoning::take_answer_to_lifting(const event::Written& answer) {
  if (releases_in_doubt_.empty()) return;
  releases_in_doubt_.pop_back();
  // A command that failed or was cut short may have handed its request over first.
  if (!answer.result && !answer.dropped) doubt_a_release();
}

void Cordoning::explain_missing_cordon() {
  Cordon& cordon = case_.edit().cordon;
  if (const std::string why = cordon.explain_loss(status()); !why.empty() && !in<phase::Releasing>()) {
    // A person may have meant it after all, and must learn that it did not count.
    const bool pages = !status().lifts_cordons.empty() && !record_.membership.absence && log_.should_log("lifted", 1h);
    log_.write(pages ? HistoryKind::page : HistoryKind::cordon,
               fmt::format("{}. That is no person's override, so the node is cordoned again. To return it, run {}", why,
                           in<phase::Retired>() ? fmt::format("'gpumend burn-in {}'", name().str())
                                                : fmt::format("'gpumend release {} --force'", name().str())));
    cordon.stop_expecting();
  }
  if (!cordon.expected() || in<phase::Releasing>() || releases_in_doubt_.empty()) return;
  // Each request explains one loss for each fault. Of two losses one is a person's, but it may have been the first, and
  // they overrule only the fault that they saw.
  std::string occurrence = key_of(incident().fault);
  for (const OpenFault& each : record_.faults) {
    if (each.is(incident().fault)) occurrence += " since " + format_time(each.since);
  }
  const auto explains_it = [&](Time sent) {
    return log_.should_log(fmt::format("release of {} against {}", format_time(sent), occurrence));
  };
  const auto late = std::ranges::find_if(releases_in_doubt_, explains_it);
  if (late == releases_in_doubt_.end()) return;
  log_.write(HistoryKind::cordon,
             fmt::format("The cordon is gone. gpumend's own request of {} to lift it was never answered, and may have "
                         "arrived only now, so this is not taken for a person's override",
                         format_time(*late)));
  cordon.stop_expecting();
}

// ---- The reservation

void Cordoning::reserve() {
  reserved_ = true;
  request(effect::Reserve{name(), begin_call(Call::Kind::reserve)});
}

void Cordoning::tend_reservation() {
  if (!reserved_ || scheduler_.call() || access() == Access::read_only || record_.membership.gone()) return;
  if (out_of_service(record_)) {
    const auto* validating = std::get_if<phase::Validating>(&incident().phase);
    const bool needed_for_sweep = validating != nullptr && validating->fabric >= FabricValidation::reserve;
    if (needed_for_sweep || !incident().cordon.in_place()) return;
    // A read goes first. If the cordon has gone, every attempt is dropped until a read has shown that.
    if (!in<phase::Repairing>() && now_ >= scheduler_.next_read()) return;
  }
  if (now_ < next_unreserve_) return wake_by(next_unreserve_);
  next_unreserve_ = now_ + settings().slowest_poll;
  request(effect::Reserve{name(), begin_call(Call::Kind::unreserve), false});
  wake_when_call_expires();
}

void Cordoning::take_answer_to_unreserving(const event::Written& answer, bool was_sent) {
  if (!was_sent) {
    next_unreserve_ = now_ + settings().fastest_poll;
    return;
  }
  reserved_ = !answer.result;
  if (answer.result) {
    next_unreserve_ = {};
  } else if (log_.should_log("unreserve", 1h)) {
    log_.page("Its reservation keeps jobs off it, and could not be ended: " + answer.result.error().message);
  }
}

}  // namespace gpumend
