#pragma once

#include "engine/fleet/fleet.h"
#include "engine/repair/incident_editor.h"

namespace gpumend {

// The state that working on a link's incident may change.
struct LinkRepairState {
  LinkIncidents& incidents;
  SurveySchedule& surveys;
  SweepSchedule& sweeps;
  LinkWatch& watch;
  OpticsReadings& optics;
  Budgets& budgets;
  TrackRecord& track_record;
};

// Edits and closes the incident of a link or a switch. It keeps the budgets and the surveys in step with its phase.
class LinkCase final : public IncidentEditor {
 public:
  LinkCase(const Fleet& fleet, const LinkRepairState& state, LinkIncident& fault, Outputs& outputs)
      : IncidentEditor(outputs, fleet.settings.policy), fleet_(fleet), state_(state), fault_(fault), out_(outputs) {}

  [[nodiscard]] LinkIncident& edit() override { return fault_; }
  HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor) override;
  void count_as_action(HistoryEntry&, Action) const override {}

  // A link has no cordon to wait for, so its incident begins in Planning.
  void open() { begin_in(phase::Planning{}); }
  void close(std::string outcome, std::string_view actor = self);
  // The controller has just started.
  void resume();

 private:
  void set_deadline();
  // Counts its running action against `concurrent_repairs`.
  void take_place_among_repairs();

  void moved(Stage from) override;
  void learn(bool cured) override;
  void repair_ended(const Repair&) override { fault_.answer.reset(); }
  void ticket_ended(Ticket&) override {}
  void ticket_dropped(const Ticket& ticket) override { fault_.last_ticket = ticket; }

  const Fleet& fleet_;
  LinkRepairState state_;
  LinkIncident& fault_;
  Outputs& out_;
};

}  // namespace gpumend
