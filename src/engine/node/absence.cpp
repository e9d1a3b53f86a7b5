#include "engine/node/absence.h"

namespace gpumend {

Reply require_not_gone(const NodeRecord& node) {
  const NodeMembership& membership = node.membership;
  if (!membership.gone()) return {};
  if (membership.renamed_to)
    return refuse(Refusal::Kind::conflict, "{} was renamed to {}", node.name.str(), membership.renamed_to->str());
  return refuse(Refusal::Kind::conflict, "{} has been {}", node.name.str(),
                membership.absence == Absence::removed ? "removed" : "deleted from the scheduler");
}

std::optional<Blocker> blocker_of_absence(Intent intent, const Fleet& fleet, const Node& node, Time now) {
  const NodeMembership& membership = node.record.membership;
  const Boxed<NodeIncident>& incident = node.record.incident;
  if (membership.gone()) return Blocker{"the node to be part of the fleet again"};
  if (membership.powered_down()) {
    // An agent's word of a fault takes the node out only once it is up again, and counts against the budgets.
    const bool ordered =
        incident && (incident->repair || incident->burn_in || incident->fault.signature == shared_host_signature);
    const bool waits = intent == Intent::act || (intent == Intent::leave_service && !ordered);
    return waits ? std::optional(Blocker{"the scheduler to power it up"}) : std::nullopt;
  }
  // It has come back in this very step, and is under the budgets and holds of its failure domains only from the next.
  const bool is_unplaced = node.budget.domains().empty() && !retired(node.record);
  if (is_unplaced && (intent == Intent::leave_service || intent == Intent::plan)) return Blocker{"its turn"};

  const Time patience_ends = membership.changed + fleet.settings.silence;
  // A question that has been put to a person stays open, and its repair waits once it is approved.
  const bool goes_on = intent == Intent::leave_service ||
                       (intent == Intent::plan && !(incident && incident->in<phase::AwaitingApproval>()));
  if (!goes_on || !membership.machine_in_doubt || now >= patience_ends) return std::nullopt;
  return Blocker{"an agent to show whether this is still the machine that had the fault", patience_ends};
}

std::string describe_absence(const NodeRecord& node) {
  const NodeMembership& membership = node.membership;
  const std::string when = format_time(membership.changed);
  std::string text = fmt::format("The scheduler {} at {}.", membership.gone() ? "deleted it" : "powered it down", when);
  if (membership.absence == Absence::removed) {
    text = membership.renamed_to ? fmt::format("It was renamed to {} at {}.", membership.renamed_to->str(), when)
                                 : fmt::format("It was removed at {}.", when);
  }
  for (const OpenFault& each : node.faults) {
    text += fmt::format(" If the same machine comes back, this is still open: {} [{}].", each.diagnosis.summary,
                        each.diagnosis.signature);
  }
  return text;
}

std::optional<Absence> shown_absence(const NodeRecord& node) {
  return node.incident && node.membership.powered_down() ? std::nullopt : node.membership.absence;
}

NodeState state_of(Absence absence) {
  switch (absence) {
    case Absence::powered_down: return NodeState::powered_down;
    case Absence::deleted: return NodeState::deleted;
    case Absence::removed: break;
  }
  return NodeState::removed;
}

}  // namespace gpumend
