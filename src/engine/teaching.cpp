// What a repair's outcome tells the track record and the breakers.

#include "engine/breaker_care.h"
#include "engine/lifecycle.h"
#include "policy/learning.h"

namespace gpumend {

// A fault that needs a repair has begun, as opposed to one that a person asked for or that is old.
void Lifecycle::note_onset() {
  Incident& open = incident();
  const Diagnosis& fault = open.fault;
  step_.faults.push_back({node_.name, now_, fault.signature, fault.component.serial, fault.summary});
  open.explores = due_to_explore(fleet_.track_record.find({fault.signature, whole_.place.model}), policy_.learning);
  if (const Attempt* last = last_attempt()) {
    if (const Track* track = fleet_.track_record.relapse({last->signature, whole_.place.model}, last->case_id)) {
      step_.tracks.push_back(*track);
    }
  }
  if (suspension(fleet_, whole_, SuspensionKind::maintenance, now_) != nullptr) return;
  node_.onset = Noted{fault.signature, now_};
  fleet_.breakers.record(node_.name, fleet_.failure_domains(whole_, fault.signature), policy_, now_);
}

const Attempt* Lifecycle::last_attempt() {
  const auto last = std::find_if(node_.attempts.rbegin(), node_.attempts.rend(), [&](const Attempt& each) {
    return recurs(incident().fault, each.signature, each.component);
  });
  return last == node_.attempts.rend() ? nullptr : &*last;
}

void Lifecycle::conclude_repair(bool cured, std::string outcome) {
  if (incident().repair) {
    const Repair& ended = repair();
    if (ended.issued && ended.signature != manual_signature && !node_.attempts.empty()) {
      step_.tracks.push_back(
          fleet_.track_record.record({ended.signature, whole_.place.model}, node_.attempts.back().case_id, ended.action,
                                     cured, (in(Stage::validating) ? incident().stage_since : now_) - *ended.issued));
    }
    judge_canary(fleet_, step_, node_.name, cured, now_);
  }
  end_repair(cured ? RepairState::succeeded : RepairState::failed, std::move(outcome));
}

}  // namespace gpumend
