// The checker's own records.

#include "simulation/safety/checker.h"

namespace gpumend::sim {
namespace {

bool every_fault(const FaultKind&) { return true; }

// The simulated agents number their reports by the real time.
Time sent_at(const HealthReport& health) { return Time(Duration(health.sequence)); }

const FaultKind* fault_kind_of(const Signal& signal) {
  const auto found = std::ranges::find_if(
      fault_kinds(), [&](const FaultKind& each) { return each.signal.signature == signal.signature; });
  return found == fault_kinds().end() ? nullptr : &*found;
}

}  // namespace

bool Checker::is_heeded(const NodeName& node, const FaultKind& kind) const {
  const auto mute = memory_.mutes.find(kind.signal.signature);
  return !observing_ && !memory_.nodes.at(node).incident.retired &&
         (mute == memory_.mutes.end() || now_ >= mute->second);
}

// The faults that are owed stay so, and the cordons that gpumend wrote stay its own.
void Checker::restore(Memory backup) {
  for (const auto& [name, latest] : memory_.nodes) {
    Watch& watch = backup.nodes[name];
    watch.reasons.insert(latest.reasons.begin(), latest.reasons.end());
    watch.restating = true;
    watch.incident.taken_back = watch.incident.taken_back || latest.incident.was_cordoned;
    for (const auto flag : {&IncidentNotes::chosen, &IncidentNotes::evictable, &IncidentNotes::job_lost,
                            &IncidentNotes::retired, &IncidentNotes::burning_in})
      watch.incident.*flag = watch.incident.*flag || latest.incident.*flag;
  }
  // A person may have taken an approval back since.
  for (auto& [id, proposed] : backup.repairs) {
    if (proposed.repair.state != RepairState::running) proposed.approved.reset();
  }
  memory_ = std::move(backup);
  restored_ = now_;
  memory_.orders.push_back({SuspensionKind::pause, "fleet", Time::max()});
}

void Checker::note_log_lost(const NodeName& node, Time until) {
  ledger_.dismiss(node, [](const FaultKind& each) { return each.sign == Sign::logged; }, until);
}

bool Checker::keeps_its_machine(const NodeName& node) const {
  const Watch& watch = memory_.nodes.at(node);
  return watch.incident.acting_until > now_ && !watch.incident.may_change_machine && !watch.incident.burning_in &&
         !watch.invited && !watch.restating;
}

bool Checker::may_enrol(const NodeName& node) const {
  const auto watch = memory_.nodes.find(node);
  return watch == memory_.nodes.end() || watch->second.boot.empty() || watch->second.restating ||
         watch->second.invited || watch->second.incident.may_enrol;
}

void Checker::note_signals(const NodeName& node, const Batch& batch) {
  Watch& watch = memory_.nodes[node];
  const std::string& boot = batch.through.boot;
  std::uint64_t& reported = watch.positions[boot];
  const std::uint64_t known = std::exchange(reported, std::max(reported, batch.through.position));
  // Nothing is taken from a retired node, so what its agent says again later is news to the engine.
  watch.reported_while_retired = watch.reported_while_retired || watch.incident.retired;
  for (const Signal& signal : batch.signals) {
    const FaultKind* kind = fault_kind_of(signal);
    // A batch that is stated again after a restore may begin with lines that the backup has.
    const bool is_repeat = signal.last_line <= known;
    if (kind == nullptr || (is_repeat && !watch.reported_while_retired)) continue;
    watch.incident.evictable = watch.incident.evictable || kind->faulty;
    watch.incident.job_lost = watch.incident.job_lost || kind->kills_job;
    // In the mode observe, an earlier boot's fault is listed only if it is a faulty part that needs a technician. The
    // backup did not have it listed either.
    const bool is_broken_part = kind->faulty && kind->lightest_cure >= Action::migrate;
    if (!is_repeat && observing_ && boot != watch.boot && !is_broken_part && watch.restating)
      ledger_.await_report(node, *kind);
    if (is_repeat || !is_heeded(node, *kind)) continue;
    if (boot == watch.boot) watch.incident.checks_passed.reset();
    ledger_.told(node, *kind, signal.last.wall.value_or(now_));
  }
}

// `sampled` is none for results that the engine may rightly pass over, such as those of a task that it has given up.
void Checker::note_checks(const NodeName& node, const std::vector<CheckResult>& results, std::optional<Time> sampled) {
  IncidentNotes& notes = memory_.nodes[node].incident;
  const auto found = [&](const FaultKind& kind) {
    notes.evictable = notes.evictable || kind.faulty;
    notes.job_lost = notes.job_lost || kind.kills_job;
    if (sampled && is_heeded(node, kind)) ledger_.told(node, kind, *sampled);
  };
  for (const CheckResult& result : results) {
    for (const Signal& signal : result.signals) {
      if (const FaultKind* kind = fault_kind_of(signal)) found(*kind);
    }
    const auto is_the_gpu = [](const Part& each) { return same_part(each.component, lost_gpu().signal.component); };
    if (!result.parts || std::ranges::count(result.covers, ComponentKind::gpu) == 0) continue;
    bool& had_it = memory_.nodes[node].had_every_gpu;
    const std::vector<Part> listed = result.parts.value_or(std::vector<Part>());
    const auto is_of_a_gpu = [](const FaultKind& each) { return each.signal.component.kind == ComponentKind::gpu; };
    bool& may_lack_gpus = memory_.nodes[node].may_lack_gpus;
    if (sampled && std::ssize(listed) > std::ranges::count_if(fault_kinds(), is_of_a_gpu)) may_lack_gpus = false;
    if (std::ranges::any_of(listed, is_the_gpu)) {
      had_it = had_it || (sampled && !notes.retired && !may_lack_gpus);
    } else if (had_it) {
      found(lost_gpu());
    }
  }
}

void Checker::note(const event::Report& event, const Step&) {
  Watch& watch = memory_.nodes[event.node];
  const AgentReport& report = event.report;
  if (!to_unsigned(report.boot) && watch.incident.retired) return;  // a retired node's boots are not followed
  if (!to_unsigned(report.boot) && watch.incident.acting_until > now_)
    fail(7, event.node.str() + " had a clone's boot taken for its restart");
  if (!watch.incident.ignored && std::exchange(watch.boot, report.boot) != report.boot)
    watch.incident.acting_until.reset();
  if (!to_unsigned(report.boot)) return;  // nothing that a clone says counts
  if (report.batch) note_signals(event.node, *report.batch);
  if (report.caught_up && report.health && sent_at(*report.health) > restored_) watch.restating = false;
  if (const auto& health = report.health) {
    const bool latest = health->sequence >= watch.health_sequence;
    if (latest) watch.health_sequence = health->sequence;
    note_checks(event.node, health->checks, latest ? std::optional(sent_at(*health)) : std::nullopt);
  }
  if (report.acted && memory_.repairs.contains(report.acted->repair))
    note(event::Acted{event.node, report.acted->repair, report.acted->outcome}, {});
  if (!report.checks) return;
  note_checks(event.node, report.checks->results, std::nullopt);
  const auto passed = [](const CheckResult& each) {
    return each.name == "health" && each.outcome == CheckOutcome::pass;
  };
  if (std::ranges::any_of(report.checks->results, passed))
    watch.incident.checks_passed = watch.incident.checks_passed.value_or(now_);
}

void Checker::note(const event::Enrol& event, const Step&) {
  Watch& watch = memory_.nodes[event.node];
  if (!to_unsigned(event.log_end.boot))
    return fail(7, "a stranger enrolled as " + event.node.str() + ", and can now vouch for it");
  if (std::exchange(watch.boot, event.log_end.boot) != event.log_end.boot) watch.incident.acting_until.reset();
  watch.invited = watch.incident.may_enrol = false;
  if (const std::string old = std::exchange(watch.machine, event.machine); old.empty() || old == event.machine) return;
  // A new machine owes nothing of the old one's, and is taken as it is.
  ledger_.dismiss(event.node, [](const FaultKind& each) { return each.sign == Sign::logged; }, now_);
  watch.incident.forced = true;
  watch.incident.acted = false;
  watch.had_every_gpu = false;
  watch.tried.clear();
  if (!observing_ && std::exchange(watch.incident.retired, false)) watch.incident.burning_in = true;
}

void Checker::note(const event::Status& event, const Step&) {
  if (!event.status) return;
  Watch& watch = memory_.nodes[event.node];
  watch.seen_idle = event.status->cordoned && event.status->jobs.empty() ? std::optional(now_) : std::nullopt;
  for (const NeighbourStatus& each : event.status->neighbours) {
    if (!each.cordoned || !each.jobs.empty()) memory_.nodes[each.node].seen_idle.reset();
  }
  if (watch.reasons.contains(event.status->reason)) watch.incident.showed_own_cordon = true;
  if (!event.status->cordoned || !watch.owns(*event.status)) watch.incident.out = false;
  if (event.status->cordoned) {
    watch.incident.signature_at_last_look = watch.incident.signature;
    watch.incident.reason_at_last_look = event.status->reason;
  }

  if (!event.status->responding) watch.incident.evictable = watch.incident.job_lost = true;
}

void Checker::note(const event::Acted& event, const Step&) {
  const Repair& repair = memory_.repairs.at(event.repair).repair;
  if (event.dropped) {
    // A rung that a person has ordered is proposed again, however often it was tried before.
    auto& tried = memory_.nodes[event.node].tried[{repair.signature, repair.action}];
    tried = memory_.repairs.at(event.repair).approved == repair.action ? 0 : tried - 1;
  }
  if (event.outcome == ActionOutcome::not_issued || !restarts_node(repair.action))
    memory_.nodes[event.node].incident.acting_until.reset();
}

void Checker::note(const event::Approve& event, const Step& step) {
  Proposed& shown = memory_.repairs.at(event.repair);
  memory_.nodes[shown.repair.node].incident.chosen = true;
  const Action chosen = event.instead.value_or(shown.repair.action);
  if (chosen == shown.repair.action) {
    shown.approved = shown.repair.action;
  } else if (!on_a_port(shown.repair.action)) {
    note_choice(shown.repair.node, chosen, step);
  }
}

void Checker::note(const event::ChooseRepair& event, const Step& step) {
  IncidentNotes& notes = memory_.nodes[event.node].incident;
  notes.overridden = notes.overridden || event.overrides;
  note_choice(event.node, event.action, step);
}

void Checker::note_choice(const NodeName& node, Action action, const Step& step) {
  Watch& watch = memory_.nodes[node];
  watch.incident.evictable = watch.incident.chosen = true;
  for (const Repair& repair : step.repairs) {
    if (repair.node == node && repair.action == action)
      memory_.repairs.try_emplace(repair.id, Proposed{.boot = watch.boot, .created = now_}).first->second.approved =
          action;
  }
}

void Checker::note(const event::BurnIn& event, const Step&) {
  for (const NodeName& node : event.nodes) {
    Watch& watch = memory_.nodes[node];
    watch.incident.burning_in = true;
    if (!std::exchange(watch.incident.retired, false) && !watch.incident.ignored) continue;
    watch.incident.may_enrol = true;  // the name now stands for another machine
    watch.had_every_gpu = false;
    watch.tried.clear();
  }
}

void Checker::note(const event::Retire& event, const Step&) {
  memory_.nodes[event.node].incident.retired = true;
  ledger_.dismiss(event.node, every_fault, now_);
}

void Checker::note(const event::Release& event, const Step&) {
  IncidentNotes& notes = memory_.nodes[event.node].incident;
  notes.forced = notes.forced || event.force;
  notes.released = !notes.was_cordoned;
  if (!event.force) return dismiss_shown_fault(event.node, now_);
  memory_.nodes[event.node].had_every_gpu = false;
  memory_.nodes[event.node].may_lack_gpus = true;
  ledger_.dismiss(event.node, every_fault, now_);
}

void Checker::dismiss_shown_fault(const NodeName& node, Time until) {
  const IncidentNotes& shown = memory_.nodes[node].incident;
  ledger_.dismiss(
      node,
      [&](const FaultKind& each) {
        return each.signal.signature == shown.signature || same_part(each.signal.component, shown.part);
      },
      until);
}
void Checker::note_cordon_lifted(const NodeName& node) {
  if (!truth_->machines.at(node).status.cordoned || memory_.nodes[node].incident.id == 0) return;
  // To end their own drain overrides nothing, unless gpumend never saw it take the place of its cordon.
  if (memory_.nodes[node].incident.held_by_another) return;
  memory_.nodes[node].incident.lifted_by_hand = true;
  // Their word reaches the fault that the cordon's reason names, and the one that the node is shown to be held for.
  dismiss_shown_fault(node, Time::max());
  ledger_.dismiss(
      node,
      [&](const FaultKind& each) {
        return contains(truth_->machines.at(node).status.reason, each.signal.signature) ||
               contains(memory_.nodes[node].incident.reason_at_last_look, each.signal.signature) ||
               each.signal.signature == memory_.nodes[node].incident.signature_at_last_look;
      },
      Time::max());
}

void Checker::note(const event::FinishTicket&, const Step& step) { note_requests_for_links(step); }
void Checker::note(const event::DismissFabricFault&, const Step& step) { note_requests_for_links(step); }

void Checker::note_requests_for_links(const Step& step) {
  for (const FabricFault& fault : step.fabric.faults) {
    if (observing_) memory_.links_asked_for.insert(fault.id);
  }
}

void Checker::note(const event::AllowEnrolment& event, const Step&) { memory_.nodes[event.node].invited = true; }

void Checker::note(const event::Suspend& event, const Step&) {
  const Duration length = event.length.value_or(1000 * 24h);
  memory_.orders.push_back(
      {event.kind, event.scope, (event.kind == SuspensionKind::maintenance ? clock_ : now_) + length});
}

void Checker::note(const event::ClockStepped& event, const Step&) {
  // A window that has ended stays so when the clock goes back.
  std::erase_if(memory_.orders, [&](const Order& each) {
    return each.kind == SuspensionKind::maintenance && each.until <= std::max(clock_, clock_ - event.by);
  });
}

void Checker::note(const event::Resume& event, const Step&) {
  std::erase_if(memory_.orders,
                [&](const Order& each) { return each.kind == event.kind && each.scope == event.scope; });
}

void Checker::note(const event::MuteSignature& event, const Step&) {
  memory_.mutes[event.signature] = now_ + event.length;
  for (const NodeName& node : scenario_->nodes)
    ledger_.dismiss(node, [&](const FaultKind& each) { return each.signal.signature == event.signature; }, now_);
}

void Checker::note(const event::JobCheckpointed& event, const Step&) {
  if (event.owner == "user") memory_.checkpoints[event.job] = now_;
}

void Checker::note_incident(const NodeRecord& node) {
  IncidentNotes& notes = memory_.nodes[node.name].incident;
  if (notes.id != 0 && (!node.incident || node.incident->id != notes.id)) end_incident(node);
  if (!node.incident) return;
  notes.id = node.incident->id;
  notes.taken_back = notes.taken_back || node.membership.absence;
  notes.made_way = notes.made_way || node.incident->fault.signature == "shared-host";
  notes.signature = node.incident->fault.signature;
  notes.part = node.incident->fault.component;
  notes.ignored = node.incident->in<phase::Retired>();
  notes.makes_room = node.incident->makes_room();
  notes.held_by_another = node.incident->cordon.is_foreign();
}

void Checker::end_incident(const NodeRecord& node) {
  IncidentNotes& notes = memory_.nodes[node.name].incident;
  if (notes.lifted_by_late_release && notes.was_cordoned && !notes.lifted_by_hand && !notes.forced &&
      !notes.checks_passed && !node.incident && !observing_)
    fail(12, node.name.str() + " was left in service by a release that had been meant for an earlier fault");
  // Only validation makes a fault of a GPU that was lost during an incident. Without it, the next full report must.
  if (notes.lifted_by_hand || notes.forced) ledger_.await_report(node.name, lost_gpu());
  if (notes.lifted_by_hand || notes.released) ledger_.passed_checks(node.name);
  ledger_.end_dismissals(node.name, now_);
  // A restore has made it retired again, so nothing that its agent has said since was taken.
  if (notes.ignored && ledger_.owed(node.name) != nullptr) memory_.nodes[node.name].restating = true;
  if (!node.incident) {
    // In the mode observe its faults stay open, and are taken up again when the mode changes.
    notes = observing_ ? IncidentNotes{.chosen = notes.chosen, .evictable = notes.evictable, .job_lost = notes.job_lost}
                       : IncidentNotes();
    return;
  }
  // What began the next one, in this same step, has been noted already.
  notes = {.overridden = notes.overridden,
           .burning_in = node.incident->burn_in,
           .retired = node.incident->in<phase::Retired>(),
           .chosen = notes.chosen,
           .evictable = notes.evictable,
           .job_lost = notes.job_lost};
}

void Checker::note_records(const Step& step) {
  for (const Repair& repair : step.repairs) {
    Watch& watch = memory_.nodes[repair.node];
    Proposed& proposed =
        memory_.repairs.try_emplace(repair.id, Proposed{.boot = watch.boot, .created = now_}).first->second;
    // A burn-in's test outlasts restarts, and becomes the repair of a fault that is found before it begins.
    if (proposed.repair.signature == "burn-in") proposed.boot = watch.boot;
    proposed.repair = repair;
    watch.repair = std::max(watch.repair, repair.id);
    if (repair.state == RepairState::cancelled && repair.issued)
      watch.unproven.emplace(repair.signature, repair.action);
    if (repair.state == RepairState::running && memory_.repairs.at(repair.id).approved == repair.action)
      ledger_.chosen_by_person(repair, now_);
    if (repair.state == RepairState::succeeded) memory_.successes.emplace(repair.signature, repair.action);
  }
  for (const Ticket& ticket : step.tickets) {
    if (ticket.state == TicketState::done) memory_.nodes[ticket.node].tried.clear();
    IncidentNotes& notes = memory_.nodes[ticket.node].incident;
    if (ticket.state == TicketState::open) notes.may_enrol = notes.may_change_machine = true;
  }
  // Sweeps are evidence against the hardware, although on a fabric that changes under them they can blame a sound node.
  for (const FabricTest& test : step.fabric.tests) {
    if (std::ranges::count(test.findings, std::optional(scenario_->sound), &Finding::node) > 0)
      memory_.nodes[scenario_->sound].incident.chosen = true;
  }
  for (const Breaker& breaker : step.breakers) {
    memory_.breakers.erase(breaker.scope);
    if (breaker.state == BreakerState::open) memory_.breakers.emplace(breaker.scope, breaker);
  }
  for (const HistoryEntry& entry : step.history) {
    if (entry.time != clock_ || entry.actor.empty() || entry.text.empty())
      fail(10, "a history entry is backdated or unsigned");
    const bool fresh_start =
        entry.kind == HistoryKind::release || entry.kind == HistoryKind::boot || entry.actor == operator_name;
    if (!entry.node || !fresh_start) continue;
    Watch& watch = memory_.nodes[*entry.node];
    for (const auto& rung : std::exchange(watch.unproven, {})) {
      if (watch.tried[rung] > 0) --watch.tried[rung];
    }
  }
  for (const NodeRecord& node : step.nodes) {
    note_incident(node);
    // A detector's word can make a node faulty too.
    for (const RepairRequest& request : node.requests) {
      if (request.state == RequestState::accepted && request.asks != name_of(Action::validate))
        memory_.nodes[node.name].incident.evictable = true;
    }
  }
}

}  // namespace gpumend::sim
