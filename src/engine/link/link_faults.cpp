#include "engine/link/link_faults.h"

#include <fmt/ranges.h>

#include "engine/link/port_ladder.h"
#include "engine/link/symptoms.h"

namespace gpumend {

LinkFaults::Handling::Handling(LinkFaults& owner, LinkIncident& open, const SurveyedJobs& jobs)
    : fault(open),
      incident(owner.fleet_, open, owner.out_),
      target(owner.fleet_, incident, jobs, owner.out_),
      workflow(incident, target, owner.fleet_.safeguards(owner.now_), owner.fleet_.track_record, owner.out_) {
  owner.before_.try_emplace(open.id, record_of(open));
}

void LinkFaults::resume() {
  for (auto& [id, fault] : fabric_.faults) handle(fault).incident.resume();
}

void LinkFaults::save_changes() {
  for (const auto& [id, before] : std::exchange(before_, {})) {
    LinkIncident& fault = fabric_.faults.at(id);
    fault.waiting_for = waiting_for(fleet_, fault, now_);
    if (FabricFault record = record_of(fault); record != before) changes_.faults.push_back(std::move(record));
    if (!fault.closed) continue;
    fabric_.lately[subject_of(fault)] = static_cast<const FabricFaultFacts&>(fault);
    fabric_.faults.erase(id);
  }
}

// ---- Opening

const FabricFaultFacts* LinkFaults::closed_lately(const FabricFaultFacts& facts) const {
  const auto last = fabric_.lately.find(subject_of(facts));
  const bool recent = last != fabric_.lately.end() && last->second.closed > now_ - policy().recurrence_window;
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
  for (auto& [id, known] : fabric_.faults) {
    const bool same = facts.swept ? overlap(known.links, facts.links) || overlap(known.switches, facts.switches)
                                  : subject_of(known) == subject_of(facts);
    if (!same || known.closed) continue;
    if (facts.swept && known.in<phase::Validating>()) handle(known).workflow.fail_validation(facts.summary);
    return;
  }
  if (was_dismissed(facts)) return;
  // A fault that is back after a reset goes on to the next rung.
  if (const auto* last = closed_lately(facts); last != nullptr && last->tried == std::vector{Action::port_reset})
    facts.tried = last->tried;
  if (facts.swept && facts.link) fabric_.forget_optics(*facts.link);

  const std::uint64_t id = out_.new_id(&FleetRecord::fabric_faults);
  Handling made =
      handle(fabric_.faults.emplace(id, LinkIncident{{.id = id, .opened = now_}, std::move(facts)}).first->second);
  const LinkIncident& fault = made.fault;
  made.incident.open();
  for (const std::string& name : fault.switches) fabric_.suspects.emplace(name, fault.signature);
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
  for (auto& [id, fault] : fabric_.faults) {
    Handling each(*this, fault, jobs);
    if (policy().observes()) {
      observe(each);
      continue;
    }
    const std::optional<Time> sound_since = fault.sound_since;
    advance(each);
    if (fault.sound_since != sound_since) fabric_.hurry_survey();
  }
}

// One survey may take a fault through several phases, since it is fresh enough for all of them.
void LinkFaults::advance(Handling& each) {
  const LinkIncident& fault = each.fault;
  if (now_ >= fault.remind_at.value_or(Time::max())) remind(each);
  if (fault.in<phase::Repairing>()) each.workflow.advance();
  if (fault.in<phase::Validating>()) each.workflow.advance();
  if (fault.before_acting()) {
    if (!fault.swept && !fault.ticket && !fault.disabled && symptom_of(fleet_, fault).gone())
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
  page_daily("observed " + fault.port.str(),
             fmt::format("The mode is now observe, so gpumend will not enable {}, which it disabled for fault {}. Have "
                         "its cable seen to and enable it by hand, or change the mode back",
                         fault.port.str(), fault.id));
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
  fabric_.enabling.erase(fault.id);  // an answer that has not come by now never will
}

// ---- Answers from the executors

void LinkFaults::take_answer(const event::PortChanged& event) {
  fabric_.ports_changed = now_;
  fabric_.hurry_survey();
  const bool enables = event.repair == 0;
  if (enables) fabric_.enabling.erase(event.fault);
  const auto found = fabric_.faults.find(event.fault);
  if (found == fabric_.faults.end()) return;
  LinkIncident& fault = found->second;
  if (enables) return take_answer_to_enabling(fault, event);
  if (fault.repair && fault.repair->id == event.repair) fabric_.answers[event.repair] = event;
}

void LinkFaults::take_answer_to_enabling(LinkIncident& fault, const event::PortChanged& event) {
  if (event.dropped) return;  // the next survey asks again
  Handling each = handle(fault);
  if (event.outcome != ActionOutcome::done) {
    fault.enable_failure = event.detail;
    page_daily("enable " + fault.port.str(),
               fmt::format("{} could not be enabled, and stays dark: {}. It is tried again at each survey",
                           fault.port.str(), event.detail));
    fabric_.next_survey = fabric_.survey ? Time::max() : now_ + settings().every;
  } else if (std::exchange(fault.disabled, false)) {
    fault.enable_failure.clear();
    each.incident.log(HistoryKind::action, "Enabled " + fault.port.str(), self);
    fabric_.watch.forget(subject_of(fault));
    if (fault.in<phase::Validating>()) each.incident.move_to(phase::Validating{});  // its time to come up begins now
  }
}

}  // namespace gpumend
