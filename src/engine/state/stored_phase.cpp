#include "engine/state/stored_phase.h"

namespace gpumend {

StoredPhase StoredPhase::of(const NodeIncident& incident) {
  StoredPhase stored{.stage = incident.stage(),
                     .issued = {.log = incident.treated_at},
                     .forced = incident.forced(),
                     .makes_room = incident.makes_room()};
  if (const auto* confirming = std::get_if<phase::Confirming>(&incident.phase))
    stored.validation.task = confirming->task;
  if (const auto* repairing = std::get_if<phase::Repairing>(&incident.phase)) stored.issued.action = *repairing;
  if (const phase::Validating* validation = incident.validation()) {
    stored.validation = *validation;
    if (validation->action_done) stored.issued.action.outcome = ActionOutcome::done;
  }
  return stored;
}

void StoredPhase::apply_to(NodeIncident& incident) const {
  phase::Validating validating = validation;
  validating.action_done = issued.action.outcome == ActionOutcome::done;
  Phase read = phase_named(stage);
  if (stage == Stage::confirming) read = phase::Confirming{validation.task};
  if (stage == Stage::repairing) read = issued.action;
  if (stage == Stage::validating) read = validating;
  if (stage == Stage::releasing) read = phase::Releasing{validating, forced, makes_room};
  if (read != incident.phase) incident.phase = std::move(read);
  if (issued.log != incident.treated_at) incident.treated_at = issued.log;
}

}  // namespace gpumend
