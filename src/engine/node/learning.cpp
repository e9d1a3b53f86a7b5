#include "engine/node/learning.h"

#include "policy/learning.h"

namespace gpumend {

void Learning::note_onset() {
  const std::string& signature = incident().fault.signature;
  // Only a ticket returns a node without leaving an attempt that counts against its fault.
  const bool back_after_ticket = onset_ && onset_->key == signature && record_.returned &&
                                 *record_.returned > onset_->time &&
                                 now_ < *record_.returned + policy_.recurrence_window;
  note_new_fault(true);
  std::vector<Track>& changed = out_.records().tracks;
  if (const Attempt* last = attempts_.last_against(incident().fault); last == nullptr || last->part_only) {
    changed.push_back(track_record_.count_fault({signature, node_.place.model}, back_after_ticket));
    incident_->explores = due_to_explore(changed.back(), policy_.learning);
  } else if (const Track* track = track_record_.relapse({last->signature, node_.place.model}, last->case_id)) {
    changed.push_back(*track);
  }
}

void Learning::note_new_fault(bool separate) {
  const Diagnosis& fault = incident().fault;
  faults_.mark_current_counted();
  if (separate) {
    incident_->fault_since = now_;
    out_.records().faults.push_back({name(), now_, fault.signature, fault.component.serial, fault.summary});
  }
  recall_part();
  if (fleet_.is_under(SuspensionKind::maintenance, node_, now_)) return;  // planned work is no burst
  onset_ = LogThrottle{fault.signature, now_};
  breakers_.count_fault(node_, fault.signature);
}

// A part that a technician moved here brings along what was tried on it.
void Learning::recall_part() {
  const std::string& serial = incident().fault.component.serial;
  for (const NodeName& home : fleet_.index().earlier_homes_of(serial)) {
    if (home == name()) continue;
    for (const Attempt& each : fleet_.nodes.at(home).record.attempts) {
      if (each.part_only && each.component.serial == serial && now_ < each.time + policy_.recurrence_window)
        attempts_.bring_along(each);
    }
  }
}

// A test teaches only where it was a rung of the ladder. One that somebody asked for is never left out anyway, and one
// that finds another cause has done its job.
bool Learning::teaches(const Repair& repair) const {
  if (repair.signature == manual_signature || record_.attempts.empty()) return false;
  if (repair.issued) return true;
  const bool asked_for =
      incident().burn_in || repair.signature == reported_signature || repair.signature.starts_with("requested-");
  return repair.action == Action::validate && !asked_for && repair.signature == incident().fault.signature &&
         record_.attempts.back().case_id == repair.id;
}

void Learning::note_outcome(bool cured) {
  if (const std::optional<Repair>& repair = incident().repair) {
    if (teaches(*repair)) {
      const Time end = in<phase::Validating>() ? incident().phase_since : now_;
      out_.records().tracks.push_back(track_record_.record({repair->signature, node_.place.model},
                                                           record_.attempts.back().case_id, repair->action, cured,
                                                           end - repair->issued.value_or(end)));
    }
    breakers_.judge_trial(name(), cured);
  }
  if (!cured) faults_.reopen_current();
}

void Learning::note_ticket_worked() {
  attempts_.keep_only_for_the_part(incident().fault);
  out_.records().tracks.push_back(track_record_.count_ticket({incident().fault.signature, node_.place.model}));
}

}  // namespace gpumend
