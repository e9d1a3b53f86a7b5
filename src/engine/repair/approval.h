#pragma once

#include "engine/repair/incident_editor.h"
#include "engine/repair/target.h"

namespace gpumend {

// Decides whose word a repair runs on: the policy's, a person's, or that of a deadline which nobody answered.
// Every target's repairs get their authority here, and lose it here when the facts change.
class Approval {
 public:
  Approval(IncidentEditor& editor, RepairTarget& target, const TrackRecord& track_record, Outputs& outputs)
      : editor_(editor), target_(target), track_record_(track_record), out_(outputs) {}

  // Gives the incident a new repair, which has no authority yet.
  void propose(Action action);

  // The first ruling on a repair, once everything that it disturbs has been read. Returns whether it has authority.
  // If it has none, a person is asked.
  [[nodiscard]] bool seek();
  // Rules again on fresh facts. Returns whether the repair has just gained its authority. If it has just lost it, a
  // person is asked.
  [[nodiscard]] bool review();
  // Records the gates as they stand when a repair is issued on the policy's authority.
  void record_final_ruling();

  // A person's approval. Returns whether the repair was waiting for nothing else.
  [[nodiscard]] tl::expected<bool, Refusal> approve(const event::Actor& by);

 private:
  struct Judgement {
    Ruling ruling;
    Duration time_to_answer{};
    bool takes_new_jobs = false;
  };

  [[nodiscard]] Judgement judge() const;
  void record(const Ruling& ruling);
  void ask(const Judgement& judgement);

  IncidentEditor& editor_;
  RepairTarget& target_;
  const TrackRecord& track_record_;
  Outputs& out_;
};

// Refuses if `expected` is given, and the repair has been answered or is now another action.
[[nodiscard]] Reply check_unanswered(const Repair& repair, std::optional<Action> expected);

}  // namespace gpumend
