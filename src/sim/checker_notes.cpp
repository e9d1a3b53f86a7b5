// The checker's own records.

#include "sim/checker.h"

namespace gpumend::sim {

void Checker::note_report(const event::Report& event) {
  Watch& watch = nodes_[event.node];
  const AgentReport& report = event.report;
  const std::uint64_t boot = to_unsigned(report.boot).value_or(0);
  if (boot != watch.boot) watch.acting_until.reset();
  if (boot > watch.boot) {
    watch.boot = boot;
    watch.position = 0;
  }
  const auto passed = [](const CheckResult& each) {
    return each.name == "health" && each.outcome == CheckOutcome::pass;
  };
  if (report.batch && to_unsigned(report.batch->through.boot) == watch.boot &&
      report.batch->through.position > watch.position) {
    watch.position = report.batch->through.position;
    for (const Ailment& ailment : ailments()) {
      if (std::ranges::count(report.batch->signals, ailment.signal.signature, &Signal::signature) == 0) continue;
      watch.evictable = watch.evictable || ailment.faulty;
      watch.job_lost = watch.job_lost || ailment.kills_job;
      if (now_ >= muted_until_) watch.checks_passed.reset();
    }
  }
  for (const auto* results :
       {report.health ? &report.health->checks : nullptr, report.checks ? &report.checks->results : nullptr}) {
    if (results == nullptr) continue;
    for (const Ailment& ailment : ailments()) {
      const auto finds = [&](const CheckResult& each) {
        return std::ranges::count(each.signals, ailment.signal.signature, &Signal::signature) > 0;
      };
      if (std::ranges::none_of(*results, finds)) continue;
      watch.evictable = watch.evictable || ailment.faulty;
      watch.job_lost = watch.job_lost || ailment.kills_job;
    }
  }
  if (report.checks && std::ranges::any_of(report.checks->results, passed)) {
    watch.checks_passed = watch.checks_passed.value_or(now_);
  }
}

void Checker::note_event(const Event& event, const Step& step) {
  if (const auto* report = std::get_if<event::Report>(&event)) {
    note_report(*report);
  } else if (const auto* seen = std::get_if<event::Status>(&event); seen != nullptr && seen->status) {
    Watch& watch = nodes_[seen->node];
    if (!seen->status->cordoned || !watch.reasons.contains(seen->status->reason)) watch.out = false;
    if (!seen->status->responding) watch.evictable = watch.job_lost = true;
  } else if (const auto* acted = std::get_if<event::Acted>(&event)) {
    const bool over =
        acted->outcome == ActionOutcome::not_issued || !restarts_node(repairs_.at(acted->repair).repair.action);
    if (over) nodes_[acted->node].acting_until.reset();
  } else if (const auto* approval = std::get_if<event::Approve>(&event)) {
    Proposed& shown = repairs_.at(approval->repair);
    shown.approved = shown.repair.action;
  } else if (const auto* choice = std::get_if<event::ChooseRepair>(&event)) {
    Watch& watch = nodes_[choice->node];
    watch.overridden = watch.overridden || choice->overrides;
    watch.evictable = true;
    repairs_.try_emplace(step.repairs.back().id, Proposed{.boot = watch.boot}).first->second.approved = choice->action;
  } else if (const auto* burn_in = std::get_if<event::BurnIn>(&event)) {
    for (const NodeName& node : burn_in->nodes) nodes_[node].burning_in = true;
  } else if (const auto* release = std::get_if<event::Release>(&event)) {
    nodes_[release->node].forced = nodes_[release->node].forced || release->force;
  } else if (const auto* order = std::get_if<event::Suspend>(&event)) {
    Time& until = suspended_until_[{order->kind, order->scope}];
    until = order->length ? now_ + *order->length : Time::max();
  } else if (const auto* end = std::get_if<event::Resume>(&event)) {
    suspended_until_.erase({end->kind, end->scope});
  } else if (const auto* mute = std::get_if<event::MuteSignature>(&event)) {
    muted_until_ = std::max(muted_until_, now_ + mute->length);
  } else if (const auto* saved = std::get_if<event::JobCheckpointed>(&event)) {
    checkpoints_[saved->job] = now_;
  }
}

void Checker::note_step(const Step& step) {
  for (const Repair& repair : step.repairs) {
    Watch& watch = nodes_[repair.node];
    repairs_.try_emplace(repair.id, Proposed{.boot = watch.boot}).first->second.repair = repair;
    watch.repair = std::max(watch.repair, repair.id);
    if (repair.state == RepairState::cancelled && repair.issued)
      watch.unproven.emplace(repair.signature, repair.action);
    if (repair.state == RepairState::succeeded) ++successes_[{repair.signature, repair.action}];
  }
  for (const Ticket& ticket : step.tickets) {
    const bool left_behind = ticket.host && std::ranges::count(ticket.tried, Action::migrate) == 0;
    if (ticket.state == TicketState::done) nodes_[ticket.node].tried.clear();
    if (left_behind && ticket.host == ticket.node) moved_to_rack_[ticket.node] = "S";
  }
  for (const Breaker& breaker : step.breakers) {
    breakers_.erase(breaker.scope);
    if (breaker.state == BreakerState::open) breakers_.emplace(breaker.scope, breaker);
  }
  for (const HistoryEntry& entry : step.history) {
    if (entry.time != now_ || entry.actor.empty() || entry.text.empty())
      fail(10, "a history entry is backdated or unsigned");
    if (!entry.node) continue;
    Watch& watch = nodes_[*entry.node];
    if (entry.kind == HistoryKind::release || entry.kind == HistoryKind::boot || entry.actor == "operator") {
      for (const auto& rung : std::exchange(watch.unproven, {})) {
        if (watch.tried[rung] > 0) --watch.tried[rung];
      }
    }
    if (entry.kind != HistoryKind::release || !entry.text.starts_with("Returned")) continue;
    watch = {.boot = watch.boot,
             .position = watch.position,
             .reasons = watch.reasons,
             .repair = watch.repair,
             .tried = watch.tried};
  }
}

}  // namespace gpumend::sim
