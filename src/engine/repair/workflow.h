#pragma once

#include "engine/repair/approval.h"

namespace gpumend {

// The one repair workflow. It takes an incident from a cordon or a first survey to the target's return, and is the same
// for every kind of target. An object lasts for one step.
//
// It acts only on fresh facts. So whoever has just read the target's state calls `plan` and then `advance`.
class Workflow {
 public:
  Workflow(IncidentEditor& editor, RepairTarget& target, const Safeguards& safeguards, const TrackRecord& track_record,
           Outputs& outputs)
      : editor_(editor),
        target_(target),
        safeguards_(safeguards),
        out_(outputs),
        approval_(editor, target, track_record, outputs) {}

  // For an incident that is out of service and has not issued its next action: checks the holds, chooses the rung, and
  // seeks or reviews its authority. It does nothing in any other phase.
  void plan();
  // Does the work of the present phase.
  void advance();

  // ---- For what happens to the target between two reads
  void propose(Action action) { approval_.propose(action); }
  void open_ticket();
  void end_action(ActionResult result);
  void begin_validation(const std::string& why, std::string_view actor = self);
  void end_validation(ValidationResult result);
  void fail_validation(std::string why) { end_validation(ValidationResult::failed(std::move(why))); }

  // The store has been restored. An approval and a wait from before the backup were for jobs that may be long gone, and
  // a person may have taken the approval back since.
  void decide_afresh();

  // ---- People's answers
  [[nodiscard]] Reply approve(const event::Actor& by);
  // A repair that is out of service moves to Rejected. For an eviction for a ticket, the jobs run until they end.
  [[nodiscard]] Reply reject(const event::Actor& by);
  void finish_ticket(const event::Actor& by);

 private:
  [[nodiscard]] Incident& incident() { return editor_.edit(); }
  [[nodiscard]] std::optional<Blocker> blocked(Intent intent) const;

  void hold(const Blocker& blocker);
  void choose_repair();
  void begin_drain();
  // Returns whether the action can go out.
  [[nodiscard]] bool drain();
  void issue();
  // Returns whether the target is connected.
  [[nodiscard]] bool reconnect();
  void pass_validation(std::string outcome);
  void evict_for_ticket(const Clearance& clearance, bool held);

  // One overload for each phase, so that a new phase does not compile until it has one.
  void advance_in(const phase::Draining&);
  void advance_in(const phase::Repairing&);
  void advance_in(const phase::Validating&);
  void advance_in(const phase::Releasing&);
  void advance_in(const phase::Ticketed&);
  // `plan` does the work of these.
  void advance_in(const phase::Planning&) {}
  void advance_in(const phase::Held&) {}
  void advance_in(const phase::AwaitingApproval&) {}
  // These wait for an answer, for room or for a person.
  void advance_in(const phase::Confirming&) {}
  void advance_in(const phase::Queued&) {}
  void advance_in(const phase::Rejected&) {}
  void advance_in(const phase::Retired&) {}

  IncidentEditor& editor_;
  RepairTarget& target_;
  Safeguards safeguards_;
  Outputs& out_;
  Approval approval_;
};

}  // namespace gpumend
