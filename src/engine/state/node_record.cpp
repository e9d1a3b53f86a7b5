#include "engine/state/node_record.h"

#include <algorithm>
#include <ranges>

#include "engine/cordon_reason.h"

namespace gpumend {

bool counts_in_fleet(const NodeRecord& node) {
  if (node.membership.gone()) return node.incident && node.incident->in<phase::Repairing>();
  return !retired(node) && (node.incident || !node.membership.powered_down());
}

std::optional<Action> authorised_action(const NodeRecord& node) {
  const auto& incident = node.incident;
  if (!incident || !incident->repair || !incident->in<phase::Draining, phase::Repairing>()) return std::nullopt;
  return incident->repair->action;
}

bool is_earlier_boot(const NodeRecord& node, const std::string& boot) {
  return std::ranges::count(node.earlier_boots, boot, &LogMark::boot) > 0;
}

bool is_later_boot(const NodeRecord& node, const std::string& boot, const std::string& other) {
  if (other == node.log.boot) return false;
  for (const LogMark& each : std::views::reverse(node.earlier_boots)) {
    if (each.boot == other) break;
    if (each.boot == boot) return true;
  }
  return boot == node.log.boot;
}

std::string true_cordon_reason(const NodeRecord& node) {
  const NodeIncident& incident = *node.incident;
  CordonReason reason{incident.fault.signature, incident.fault.component.pci,
                      CordonReason::parse(incident.cordon.reason()).value_or(CordonReason()).incident};
  if (incident.ticket && incident.ticket->state == TicketState::open) reason.ticket = incident.ticket->id;
  return reason.str();
}

bool awaits_sweep(const NodeRecord& node) {
  const auto* validating = node.incident ? std::get_if<phase::Validating>(&node.incident->phase) : nullptr;
  return validating != nullptr && validating->fabric == FabricValidation::sweep;
}

bool untouched(const NodeRecord& node) {
  const auto& incident = node.incident;
  return incident && incident->in<phase::Confirming, phase::Queued, phase::Planning>() &&
         incident->cordon.untouched() && !incident->acted && !incident->ticket && !node.reserved;
}

bool can_make_room(const NodeRecord& node) {
  if (!uses_budget(node)) return false;
  const NodeIncident& incident = *node.incident;
  if (incident.makes_room()) return true;
  const auto* validating = std::get_if<phase::Validating>(&incident.phase);
  const bool waits_for_tests = validating != nullptr && validating->awaits_idle && !validating->requested;
  const bool waits_for_repair = incident.in<phase::Held, phase::AwaitingApproval, phase::Draining>();
  const bool nobody_called = incident.in<phase::Ticketed>() && incident.ticket && !incident.ticket->technician_called;
  const bool nothing_done = (nobody_called || waits_for_tests || waits_for_repair) && !incident.acted;
  const auto is_degraded = [](const OpenFault& each) { return each.diagnosis.verdict == Verdict::degraded; };
  return nothing_done && incident.cordon.is_ours() && !(incident.repair && incident.repair->overrides) &&
         incident.fault.verdict == Verdict::degraded && !node.faults.empty() &&
         std::ranges::all_of(node.faults, is_degraded);
}

}  // namespace gpumend
