#pragma once

#include "engine/node/node_part.h"

namespace gpumend {

// Keeps the node's list of open faults in step with its signals, its restarts, its repairs and what people say.
// It reads the incident, and never changes it.
class FaultTracker : NodePart {
 public:
  // Why signals that were there before may be gone.
  enum class SignalsGone : bool { wiped, withdrawn };

  FaultTracker(const NodePart& node, OpenFaults& faults, SignalSet& signals)
      : NodePart(node), faults_(faults), signals_(signals) {}

  // ---- From signals to faults
  // The most serious fault that the signals show, if it is a reason to take the node out.
  [[nodiscard]] std::optional<Diagnosis> worst() const;
  [[nodiscard]] bool any_shows() const { return worst().has_value(); }
  // The faults that these signals would open.
  [[nodiscard]] std::vector<OpenFault> faults_in(std::span<const Signal> signals) const;
  // Brings the list up to date with the node's signals.
  void track(SignalsGone why);
  // Writes a diagnosis to the history, once.
  void announce(const Diagnosis& diagnosis);
  void apply_mutes();

  // ---- Faults that no signal shows
  void add(OpenFault fault) { add_fault(faults_, std::move(fault)); }
  // Adds the incident's own, such as one from before enrolment that a check or a person has confirmed.
  void keep_current_open();
  // For times when faults are not followed: while gpumend only observes, and while an action runs and the checks see
  // odd things. Any other fault shows again if it is still there, but a broken part can stay quiet after a restart.
  void keep_broken_parts_open(std::span<const Signal> signals);
  // Whether a fault that was logged in an earlier boot is news. If so, it replaces what was known of it.
  [[nodiscard]] bool makes_way_for(const OpenFault& fault, const std::string& earlier_boot);

  // ---- The incident's fault
  // Null if the list does not have it.
  [[nodiscard]] const OpenFault* current() const;
  void mark_current_counted();
  // Its repair has failed, so it stands again.
  void reopen_current();

  // Its ticket is withdrawn with the work undone. From now on a restart does not count as its cure.
  void leave_current_to_technician();

  // ---- Treatment
  void treat_by_restart();
  // `executor_succeeded` matters for a migration.
  void treat_by(const Repair& repair, bool executor_succeeded);
  void treat_by_technician();
  // The ticket that is being opened names every fault that stands.
  void put_on_ticket();
  // The agent has answered since the repair. So a line of this boot that is still to come shows its fault again, even
  // if it arrives only after a crash.
  void note_log_read_past_treatment();
  // The boot was thought to have ended, and has not. Returns whether it had faults that the restart was to have cured.
  bool undo_restart(const std::string& returned_boot);

  // ---- How faults end
  [[nodiscard]] bool ends_with_validation(const OpenFault& fault) const;
  void end_validated();
  // Whatever reported these has withdrawn them. Returns whether there were any.
  bool clear_if(const std::function<bool(const OpenFault&)>& is_over);
  // Dismisses the faults of this signature, or with none all faults.
  void dismiss(const std::optional<std::string>& signature, std::string_view actor);
  // Clears each port outage that came with planned work or a wider fault. Returns whether there was one.
  bool excuse_outages();
  void forget_cleared();
  // The node is in service without validation, on a person's word.
  void forget_those_that_do_not_stand();
  void forget_all() { faults_.clear(); }

  // Calls `edit` on the part of each signal, and of each fault of this boot.
  void edit_parts(const std::function<void(Component&)>& edit);

 private:
  [[nodiscard]] OpenFault opened(Diagnosis fault, std::string in_boot) const;
  void add_outages_of(std::span<const OpenFault> showing);

  OpenFaults& faults_;
  SignalSet& signals_;
};

}  // namespace gpumend
