// What a repair's outcome tells the track record and the breakers.

#include "policy/learning.h"

#include "engine/fleet/breaker_care.h"
#include "engine/node/node_step.h"

namespace gpumend {

// A fault that needs a repair has begun, as opposed to one that a person asked for or that is old.
void Lifecycle::note_onset() {
  // Any other repair would have left an attempt that counts against this fault.
  const bool back_after_ticket = node_.onset && node_.onset->key == incident().fault.signature && node_.returned &&
                                 *node_.returned > node_.onset->time &&
                                 now_ < *node_.returned + policy_.recurrence_window;
  note_new_fault(true);
  TrackRecord& record = fleet_.track_record;
  if (const Attempt* last = last_attempt(); last == nullptr || last->part_only) {
    step_.tracks.push_back(record.count_fault({incident().fault.signature, whole_.place.model}, back_after_ticket));
    incident().explores = due_to_explore(step_.tracks.back(), policy_.learning);
  } else if (const Track* track = record.relapse({last->signature, whole_.place.model}, last->case_id)) {
    step_.tracks.push_back(*track);
  }
}

// `separate` is false when the diagnosis changed only because more of one cascade has arrived.
void Lifecycle::note_new_fault(bool separate) {
  const Diagnosis& fault = incident().fault;
  if (OpenFault* open = current_fault()) open->counted = true;
  if (separate) {
    incident().fault_since = now_;
    step_.faults.push_back({node_.name, now_, fault.signature, fault.component.serial, fault.summary});
  }
  recall_part();
  if (suspension(fleet_, whole_, SuspensionKind::maintenance, now_) != nullptr) return;
  node_.onset = LogThrottle{fault.signature, now_};
  fleet_.breakers.record(node_.name, fleet_.failure_domains(whole_, fault.signature), policy_, now_);
}

// A part that a technician moved here brings along what was tried on it.
void Lifecycle::recall_part() {
  const std::string& serial = incident().fault.component.serial;
  const auto homes = fleet_.parts_left_on.find(serial);
  if (homes == fleet_.parts_left_on.end()) return;
  for (const NodeName& home : homes->second) {
    if (home == node_.name) continue;
    for (const Attempt& each : fleet_.nodes.at(home).record.attempts) {
      const bool counts =
          each.part_only && each.component.serial == serial && now_ < each.time + policy_.recurrence_window;
      if (counts && std::ranges::count(node_.attempts, each) == 0) node_.attempts.push_back(each);
    }
  }
}

const Attempt* Lifecycle::last_attempt() {
  const auto last = std::find_if(node_.attempts.rbegin(), node_.attempts.rend(),
                                 [&](const Attempt& each) { return counts_against(incident().fault, each); });
  return last == node_.attempts.rend() ? nullptr : &*last;
}

void Lifecycle::conclude_repair(bool cured, std::string outcome) {
  if (incident().repair) {
    const Repair& ended = repair();
    // A test that somebody asked for is never left out, and one that finds another cause has done its job.
    const bool tested = ended.action == Action::validate && ended.signature == incident().fault.signature &&
                        !incident().burn_in && ended.signature != reported_signature &&
                        !ended.signature.starts_with("requested-") && !node_.attempts.empty() &&
                        node_.attempts.back().case_id == ended.id;
    if ((ended.issued || tested) && ended.signature != manual_signature && !node_.attempts.empty()) {
      const Time end = in(Stage::validating) ? incident().stage_since : now_;
      step_.tracks.push_back(fleet_.track_record.record({ended.signature, whole_.place.model},
                                                        node_.attempts.back().case_id, ended.action, cured,
                                                        end - ended.issued.value_or(end)));
    }
    judge_canary(fleet_, step_, node_.name, cured, now_);
  }
  if (!cured) incident().last_failure = outcome;
  if (OpenFault* open = current_fault(); !cured && open != nullptr && !open->stands())
    open->progress = OpenFault::Progress::unseen;
  end_repair(cured ? RepairState::succeeded : RepairState::failed, std::move(outcome));
}

}  // namespace gpumend
