#include "engine/link/link_faults.h"

#include <fmt/ranges.h>

#include "engine/link/port_ladder.h"
#include "engine/link/symptoms.h"

namespace gpumend {

LinkFaults::Handling::Handling(LinkFaults& owner, LinkIncident& open, const SurveyedJobs& jobs)
    : fault(open),
      incident(owner.fleet_, owner.state_, open, owner.out_),
      target(owner.fleet_, owner.state_, incident, jobs, owner.out_),
      workflow(incident, target, owner.fleet_.safeguards(owner.now_), owner.fleet_.track_record, owner.out_) {
  owner.before_.try_emplace(open.id, open);
}

void LinkFaults::resume() {
  for (const auto& [id, fault] : fabric_.incidents.open()) {
    Handling each = handle(id);
    each.incident.resume();
    if (fleet_.record.restored) each.workflow.decide_afresh();
  }
}

void LinkFaults::save_changes() {
  for (const auto& [id, before] : std::exchange(before_, {})) {
    LinkIncident& fault = state_.incidents.edit(id);
    fault.waiting_for = waiting_for(fleet_, fault, now_);
    if (FabricFault record = record_of(fault); record != record_of(before))
      changes_.faults.push_back(std::move(record));
    reindex(before, fault);
    state_.incidents.put_away_if_closed(id);
  }
}

// ---- Opening

const FabricFaultFacts* LinkFaults::closed_lately(const FabricFaultFacts& facts) const {
  const auto last = fabric_.incidents.last_closed().find(subject_of(facts));
  const bool recent =
      last != fabric_.incidents.last_closed().end() && last->second.closed > now_ - policy().recurrence_window;
  return recent ? &last->second : nullptr;
}

bool LinkFaults::was_dismissed(const FabricFaultFacts& facts) const {
  const FabricFaultFacts* last = closed_lately(facts);
  // A link that was dismissed while it was down has been forgotten. So if it is down now, it has been up since.
  return last != nullptr && last->dismissed && last->signature == facts.signature && !is_outage(facts);
}

void LinkFaults::open(FabricFaultFacts facts) {
  const auto overlap = [](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return std::ranges::find_first_of(a, b) != a.end();
  };
  if (facts.link) facts.links = {facts.link->id()};
  for (const auto& [id, known] : fabric_.incidents.open()) {
    const bool same = facts.swept ? overlap(known.links, facts.links) || overlap(known.switches, facts.switches)
                                  : subject_of(known) == subject_of(facts);
    if (!same || known.closed) continue;
    if (facts.swept && known.in<phase::Validating>()) handle(id).workflow.fail_validation(facts.summary);
    return;
  }
  if (was_dismissed(facts)) return;
  // A fault that is back after a reset goes on to the next rung.
  if (const auto* last = closed_lately(facts); last != nullptr && last->tried == std::vector{Action::port_reset})
    facts.tried = last->tried;
  if (facts.swept && facts.link) state_.optics.forget(*facts.link);

  const std::uint64_t id = out_.new_id(&FleetRecord::fabric_faults);
  const LinkIncident& fault = state_.incidents.add({{.id = id, .opened = now_}, std::move(facts)});
  Handling made = handle(id);
  made.incident.open();
  const Signature& signature = *fleet_.catalog->find(fault.signature);
  made.incident.log(
      HistoryKind::diagnosis,
      fmt::format("{}: {} [{}]. This is fault {} of the fabric", signature.verdict, fault.summary, fault.signature, id),
      self);
  if (!policy().observes()) return;
  made.incident.log(
      HistoryKind::recommendation,
      fmt::format("Only observing. The repair for {} is: {}", fault.signature, fmt::join(signature.ladder, ", then ")),
      self);
}

// ---- At each survey

void LinkFaults::advance_all(const SurveyedJobs& jobs) {
  for (const auto& [id, fault] : fabric_.incidents.open()) {
    Handling each(*this, state_.incidents.edit(id), jobs);
    if (only_observes(policy(), fault)) {
      observe(each);
      continue;
    }
    const std::optional<Time> sound_since = fault.sound_since;
    advance(each);
    if (fault.sound_since != sound_since) state_.surveys.hurry();
  }
}

// One survey may take a fault through several phases, since it is fresh enough for all of them.
void LinkFaults::advance(Handling& each) {
  const LinkIncident& fault = each.fault;
  if (now_ >= fault.remind_at.value_or(Time::max())) remind(each);
  if (fault.in<phase::Repairing>()) each.workflow.advance();
  if (fault.in<phase::Validating>()) each.workflow.advance();
  if (fault.before_acting()) {
    if (!fault.swept && !fault.ticket && !fault.disabled && has_cleared(fleet_, fault, now_))
      return each.incident.close("it cleared by itself");
    // Nothing is decided about a port without its state and the jobs that cross it.
    if (is_unseen(fabric_, fault) ||
        (!each.target.knows_the_stakes() && rung_for(fleet_, fault).action != Action::ticket))
      return;
    each.workflow.plan();
  }
  if (fault.in<phase::Draining, phase::Ticketed, phase::Releasing>()) each.workflow.advance();
}

// An action that was issued is still followed to its end, and nothing else is done.
void LinkFaults::observe(Handling& each) {
  const LinkIncident& fault = each.fault;
  if (fault.in<phase::Repairing>()) each.workflow.advance();
  if (!fault.disabled || fault.in<phase::Repairing>() || each.target.link_is_up()) return;
  page_daily(
      "observed " + fault.port.str(),
      fmt::format(
          "The mode is now observe, so gpumend will not by itself enable {}, which it disabled for fault {}. Have "
          "its cable seen to and report its ticket done, or run 'gpumend fabric dismiss {}'. Either enables it",
          fault.port.str(), fault.id, fault.id));
}

void LinkFaults::remind(Handling& each) {
  LinkIncident& fault = each.fault;
  // A link that is sound passes without a sweep once it has waited this long, unless only sweeps could find its fault.
  if (fault.in<phase::Validating>() && fault.sound_since && !fault.swept) return;
  // A breaker pages for itself, and whoever gave an order knows of it.
  const bool covered = fault.before_acting() && blocker(Intent::plan, fleet_, fault, now_);
  if (!covered) {
    each.incident.log(
        HistoryKind::page,
        fmt::format("Fault {} of the fabric still waits for {}", fault.id, waiting_for(fleet_, fault, now_)), self);
  }
  fault.remind_at = now_ + policy().approval.deadline;
  fault.enabling = false;  // an answer that has not come by now never will
}

// ---- Answers from the executors

void LinkFaults::take_answer(const event::PortChanged& event) {
  state_.surveys.note_port_change(now_);
  state_.surveys.hurry();
  if (!fabric_.incidents.open().contains(event.fault)) return;
  LinkIncident& fault = state_.incidents.edit(event.fault);
  if (event.repair == 0) {
    fault.enabling = false;
    if (!event.dropped) take_answer_to_enabling(event);  // or else the next survey asks again
  } else if (fault.repair && fault.repair->id == event.repair) {
    fault.answer = event;
  }
}

void LinkFaults::take_answer_to_enabling(const event::PortChanged& event) {
  Handling each = handle(event.fault);
  LinkIncident& fault = each.fault;
  if (event.outcome != ActionOutcome::done) {
    fault.enable_failure = event.detail;
    page_daily("enable " + fault.port.str(),
               fmt::format("{} could not be enabled, and stays dark: {}. It is tried again at each survey",
                           fault.port.str(), event.detail));
    state_.surveys.put_off_until(now_ + settings().every);
  } else if (std::exchange(fault.disabled, false)) {
    fault.enable_failure.clear();
    each.incident.log(HistoryKind::action, "Enabled " + fault.port.str(), self);
    state_.watch.forget(subject_of(fault));
    // Its time to come up begins now.
    if (fault.in<phase::Validating>()) each.incident.move_to(phase::Validating{.requested = fault.release_requested()});
  }
}

}  // namespace gpumend
