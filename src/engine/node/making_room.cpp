#include "engine/node/making_room.h"

#include "engine/fleet/hosts.h"
#include "engine/node/node_step.h"

namespace gpumend {

bool can_make_room(const NodeRecord& node) {
  if (!node.incident || !uses_budget(node)) return false;
  const Incident& incident = *node.incident;
  if (incident.makes_room) return true;
  const bool waits_for_tests =
      incident.stage == Stage::validating && incident.validation.awaits_look && !incident.validation.requested;
  const bool waits_for_repair =
      incident.stage == Stage::held || incident.stage == Stage::awaiting_approval || incident.stage == Stage::draining;
  const bool nobody_called =
      incident.stage == Stage::ticketed && incident.ticket && !incident.ticket->technician_called;
  const bool nothing_done = (nobody_called || waits_for_tests || waits_for_repair) && !incident.acted;
  const auto is_degraded = [](const OpenFault& each) { return each.diagnosis.verdict == Verdict::degraded; };
  return nothing_done && incident.cordon.hold == CordonOwner::ours &&
         !(incident.repair && incident.repair->overrides) && incident.fault.verdict == Verdict::degraded &&
         !node.faults.empty() && std::ranges::all_of(node.faults, is_degraded);
}

const Node* node_to_make_room(const Fleet& fleet, const Node& faulty, const std::set<NodeName>& taken, Time now) {
  const auto& incident = faulty.record.incident;
  if (fleet.degraded_out.empty() || !incident || incident->fault.verdict != Verdict::faulty) return nullptr;
  const bool has_fault = incident->fault.signature != manual_signature;
  if (!has_fault || blocker_to_leaving_but_room(fleet, faulty, now)) return nullptr;
  // After a restart or a restore, an agent may yet tell of a fault that is worse.
  if (now < fleet.started + start_grace(fleet)) return nullptr;
  const std::vector<const Domain*> full = domains_without_room(fleet, faulty);

  const Node* best = nullptr;
  std::tuple<bool, bool, std::uint64_t> best_claim;
  for (const NodeName& name : fleet.degraded_out) {
    const Node& node = fleet.nodes.at(name);
    const auto& waiting = node.record.incident;
    const auto is_in = [&](const Domain* domain) { return std::ranges::count(node.domains, domain) > 0; };
    if (!waiting || taken.contains(name) || !std::ranges::all_of(full, is_in) || node.policy->mode == Mode::observe ||
        !node.live.heard || !node.live.status.reachable || blocker_to_returning_to_host(fleet, node) ||
        suspension(fleet, node, SuspensionKind::exclusion, now) != nullptr ||
        suspension(fleet, node, SuspensionKind::pause, now) != nullptr)
      continue;
    // Only validation would make a fault of a part that went missing while the node was out.
    const auto went_missing = [&](const KnownPart& each) { return each.missing_since >= waiting->opened; };
    if (std::ranges::any_of(node.health.unpack().parts, went_missing)) continue;
    // A busy node is furthest from its repair, and the newest has waited least.
    const std::tuple claim(waiting->makes_room, !node.live.status.jobs.empty(), waiting->id);
    if (best != nullptr && claim < best_claim) continue;
    best = &node;
    best_claim = claim;
  }
  return best;
}

void Lifecycle::make_room_for(const NodeName& faulty) {
  if (incident().makes_room) return;
  const std::string why = fmt::format("{} is faulty, and needs this node's place under out_of_service", faulty.str());
  // A test that never began is no rung to climb past.
  if (incident().repair)
    std::erase_if(node_.attempts, [&](const Attempt& each) { return each.case_id == repair().id; });
  end_repair(RepairState::cancelled, why);
  end_ticket(TicketState::cancelled);
  log(HistoryKind::cordon, "Lifting the cordon of this degraded node until there is room again: " + why);
  enter(Stage::releasing);
  incident().makes_room = true;
}

}  // namespace gpumend
