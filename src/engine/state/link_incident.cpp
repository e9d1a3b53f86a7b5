#include "engine/state/link_incident.h"

namespace gpumend {
namespace {

FabricFaultState state_of(const LinkIncident& incident) {
  if (incident.closed) return FabricFaultState::closed;
  if (incident.in<phase::AwaitingApproval>()) return FabricFaultState::awaiting_approval;
  if (incident.in<phase::Repairing>()) return FabricFaultState::repairing;
  if (incident.in<phase::Ticketed>()) return FabricFaultState::awaiting_technician;
  return incident.validation() != nullptr ? FabricFaultState::validating : FabricFaultState::planning;
}

}  // namespace

FabricFault record_of(const LinkIncident& incident) {
  const auto* repairing = std::get_if<phase::Repairing>(&incident.phase);
  return {static_cast<const FabricFaultFacts&>(incident),
          incident.id,
          state_of(incident),
          incident.stage(),
          incident.opened,
          incident.phase_since,
          repairing != nullptr ? repairing->deadline : incident.remind_at,
          incident.last_failure,
          incident.repair,
          incident.ticket ? incident.ticket : incident.last_ticket,
          incident.release_requested()};
}

LinkIncident incident_of(const FabricFault& record) {
  LinkIncident incident{{.id = record.id,
                         .phase = phase_named(record.stage),
                         .opened = record.opened,
                         .phase_since = record.since,
                         .remind_at = record.remind_at,
                         .last_failure = record.last_failure,
                         .repair = record.repair},
                        static_cast<const FabricFaultFacts&>(record)};
  if (auto* repairing = std::get_if<phase::Repairing>(&incident.phase))
    repairing->deadline = std::exchange(incident.remind_at, std::nullopt).value_or(record.since);
  if (phase::Validating* validation = incident.validation()) validation->requested = record.release_requested;
  const bool ticket_is_live =
      record.ticket && (record.ticket->state == TicketState::open || record.ticket->validation == TestState::running);
  (ticket_is_live ? incident.ticket : incident.last_ticket) = record.ticket;
  return incident;
}

}  // namespace gpumend
