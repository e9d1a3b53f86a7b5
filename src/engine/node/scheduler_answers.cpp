#include "engine/node/scheduler_answers.h"

#include "engine/fleet/hosts.h"

namespace gpumend {

void SchedulerAnswers::take_status(Call::Kind call, const Result<NodeStatus>& shown) {
  if (!out_of_service(record_)) return;
  if (call == Call::Kind::read_membership) {
    if (shown && in<phase::Repairing>()) keep_cordon_during_action(*shown);
    return;
  }
  if (!shown) return cordoning_.failed(shown.error().message);
  cordoning_.take_status(*shown);
  if (awaits_sweep(record_) && fabric_validator_.wait_for_sweep()) return;
  if (status().scheduled && !status().cordoned) return see_no_cordon();
  if (incident().cordon.must_be_written_unseen(status()) && !policy_.observes()) {
    if (!cordoning_.is_held()) cordoning_.write();
    return;
  }
  if (take_over_hooks_drain()) return;
  if (call == Call::Kind::read_without_jobs) return cordoning_.read();
  see_cordon();
}

void SchedulerAnswers::see_cordon() {
  cordoning_.see_cordon();
  if (take_over_schedulers_cordon() || secure_persons_cordon()) return;
  if (status().jobs.empty()) case_.note_idle();
  if (before_acting() && status().responding && !incident().acted) reachability_.reached();
  // Nobody is asked again about a node that is powered down.
  if (has_incident() && !(record_.membership.powered_down() && in<phase::AwaitingApproval>())) workflow_.plan();
  // The repair that was just proposed has other neighbours at stake than this read showed.
  if (in<phase::Planning>() && incident().repair) return cordoning_.read();
  cordoning_.read_again_later();
  if (in<phase::AwaitingApproval>() && !record_.membership.powered_down()) scheduler_.read_by(open_repair().deadline);

  // The scheduler's own mark would not last through a restart of the node, and after a restart it is gpumend's doing.
  if (status().automatic && (in<phase::Draining, phase::Retired>() || (incident().acted && in<phase::Validating>()))) {
    if (!cordoning_.is_held()) cordoning_.write();
    return;
  }
  if (in<phase::Retired>()) {
    case_.edit().remind_at.reset();
    // If its host has a ticket, the technician relies on what the last read showed.
    // Otherwise it is read just often enough to find the drain lifted before power saving has started it again.
    if (quarantine_of_host(fleet_, node_) == nullptr)
      scheduler_.read_at(now_ + (settings().lists_nodes ? 2 * settings().slowest_poll : settings().silence));
  }
  workflow_.advance();
  if (has_incident()) cordoning_.keep_reason_true();
}

void SchedulerAnswers::see_no_cordon() {
  cordoning_.explain_missing_cordon();
  if (in<phase::Releasing>()) return release_.return_to_service();
  const bool has_just_gone = incident().cordon.in_place();
  switch (case_.edit().cordon.see_none()) {
    case Cordon::Absence::lifted_by_a_person: return release_.accept_override();
    case Cordon::Absence::write_had_no_effect:
      stop_technician();
      return cordoning_.failed("it accepted the cordon, but does not show it");
    case Cordon::Absence::must_be_written: break;
  }
  // A cordon that is put back at once is not worth two pages. The read after it shows whether a job has slipped in.
  const bool is_held = cordoning_.is_held();
  if (is_held || !has_just_gone || !status().jobs.empty()) stop_technician();
  if (!is_held) return cordoning_.write();
  // A hold came between the node's admission and its cordon, so it gives its place back.
  if (!untouched(record_)) return;
  case_.move_to(phase::Queued{});
  admission_.take_out();
}

void SchedulerAnswers::stop_technician() {
  if (record_.membership.powered_down()) return;  // a machine that is off gets no job
  if (in<phase::Ticketed>() && incident().ticket.value_or(Ticket()).free_to_touch) tickets_.declare_machine(false);
}

// No new boot may show for a long time, and until then a node that has lost its cordon would take jobs.
void SchedulerAnswers::keep_cordon_during_action(const NodeStatus& shown) {
  if (!shown.scheduled || shown.cordoned || blocked(Intent::cordon) || policy_.observes()) return;
  if (log_.should_log("lost during the action"))
    log_.write(HistoryKind::cordon, "The cordon is gone while the repair runs, so the node is cordoned again");
  cordoning_.take_status(shown);
  cordoning_.write();
}

bool SchedulerAnswers::take_over_hooks_drain() {
  const bool caused_by_hook = status().by_script && job_refused_ && *job_refused_ + stall_limit >= incident().opened;
  if (!caused_by_hook) return false;
  if (incident().cordon.unconfirmed()) {  // taking it over has just been tried, and did not work
    job_refused_.reset();
    return false;
  }
  if (cordoning_.is_held()) return true;
  if (log_.should_log("hook's drain"))
    log_.write(HistoryKind::cordon, fmt::format("Taking over the drain that its hook caused ('{}')", status().reason));
  case_.edit().cordon.take_over();
  cordoning_.write();
  return true;
}

// The scheduler's reason may stand over a person's that gpumend never saw, so only a person can hand the cordon over.
bool SchedulerAnswers::take_over_schedulers_cordon() {
  const bool approved = incident().repair && !open_repair().approved_by.empty() && !open_repair().approved_by_deadline;
  if (!approved || !incident().cordon.is_schedulers_own() || policy_.observes() || blocked(Intent::cordon))
    return false;
  if (log_.should_log("scheduler's cordon")) {
    log_.write(HistoryKind::cordon, fmt::format("Taking over the scheduler's cordon, since {} wants the node repaired",
                                                open_repair().approved_by));
  }
  cordoning_.write();
  return true;
}

// A hold on cordons is a hold on actions too, so no restart of gpumend's comes before this.
bool SchedulerAnswers::secure_persons_cordon() {
  if (!status().restart_may_lift || !incident().cordon.is_foreign() || policy_.observes() || blocked(Intent::cordon))
    return false;
  cordoning_.read_again_later();
  cordoning_.secure_foreign();
  return true;
}

void SchedulerAnswers::take_answer_to_write(const event::Written& answer) {
  using enum Call::Kind;
  const std::optional<Call> call = scheduler_.end(answer.call);
  if (!call) return;
  if (call->kind == uncordon || call->kind == uncordon_for_sweep) cordoning_.take_answer_to_lifting(answer);
  if (answer.called_off || (answer.dropped && answer.result)) return write_was_not_sent(*call);
  if (call->kind == unreserve) return cordoning_.take_answer_to_unreserving(answer, true);
  if (!out_of_service(record_)) return;
  if (!answer.result) {
    if (call->kind == cordon && !status().cordoned) stop_technician();
    return cordoning_.failed(answer.result.error().message);
  }

  if (call->kind == cordon) case_.edit().cordon.note_written(status().hides_cordon);
  if (!call->stale) {
    if (call->kind == evict) drain_.take_answer_to_eviction(answer.blocked);
    if (call->kind == reserve) case_.validation().fabric = FabricValidation::lift;
    if (call->kind == uncordon) return release_.return_to_service();
  }
  // Each of these would be written again at once, and without end, if it had no effect.
  const bool may_repeat = call->kind == secure_foreign_cordon || (call->kind == cordon && status().automatic);
  if (!may_repeat) scheduler_.read_at(now_);
}

void SchedulerAnswers::write_was_not_sent(const Call& call) {
  if (call.kind == Call::Kind::evict) drain_.eviction_was_not_sent();
  if (call.kind == Call::Kind::unreserve) cordoning_.take_answer_to_unreserving({}, false);
  if (out_of_service(record_)) scheduler_.read_at(call.stale ? now_ : now_ + settings().fastest_poll);
}

void SchedulerAnswers::job_was_refused() {
  job_refused_ = now_;
  scheduler_.read_at(now_);
  if (has_incident()) {
    log_.write(HistoryKind::cordon, "Its hook turned a job away", by_agent);
    return;
  }
  log_.page(
      "Its hook turned a job away for a fault that gpumend no longer holds it for, so the scheduler may have "
      "drained it. If so, resume it there");
}

}  // namespace gpumend
