#pragma once

#include "engine/fleet/outputs.h"
#include "policy/policy.h"

namespace gpumend {

// The only code that changes an incident's phase, or ends its repair or its ticket. It decides nothing: it keeps the
// records and the history in step with what was decided. Each kind of target derives from it, and is told of each
// change.
class IncidentEditor {
 public:
  IncidentEditor(Outputs& outputs, const Policy& policy) : outputs_(outputs), deadlines_from_(policy) {}
  IncidentEditor(const IncidentEditor&) = delete;
  IncidentEditor& operator=(const IncidentEditor&) = delete;
  virtual ~IncidentEditor() = default;

  // Both throw std::logic_error if there is none.
  [[nodiscard]] virtual Incident& edit() = 0;
  [[nodiscard]] Repair& repair();

  // Writes to the history under the target's name.
  virtual HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor) = 0;
  // Marks the entry for the reports that count what was done to nodes.
  virtual void count_as_action(HistoryEntry& entry, Action action) const = 0;

  // Starts the new phase's deadline. Throws std::logic_error for a move that `allowed_moves` does not have, since it is
  // safer to stop than to act on a state that nobody has thought of.
  void move_to(Phase next);

  void save_repair();
  // Does nothing if there is no repair.
  void end_repair(RepairState state, std::string outcome, std::string_view actor = self);
  // Ends the repair with a verdict on whether it cured the fault, from which the track record learns.
  void conclude_repair(bool cured, std::string outcome);

  // Does nothing unless a ticket is open. One that is done stays with the incident until validation has judged the
  // work.
  void end_ticket(TicketState state, const std::string& why = "");
  // Lets go of the ticket. If it is done, it records how its validation went.
  void judge_ticket(TestState validation);

 protected:
  // Gives a new incident its first phase.
  void begin_in(Phase first);

  virtual void moved(Stage from) = 0;
  virtual void learn(bool cured) = 0;
  virtual void repair_ended(const Repair& repair) = 0;
  // Called before the ticket is saved, so it may still change it.
  virtual void ticket_ended(Ticket& ticket) = 0;
  // The incident no longer holds this ticket.
  virtual void ticket_dropped(const Ticket& ticket) = 0;

 private:
  Outputs& outputs_;
  const Policy& deadlines_from_;
};

// How long the incident may stay in its phase before a person is paged. None if its phase has a deadline of its own, or
// if whoever it waits for knows of it already.
[[nodiscard]] std::optional<Duration> time_allowed(const Incident& incident, const Policy& policy);

}  // namespace gpumend
