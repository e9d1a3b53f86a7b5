#include "engine/node/making_room.h"

#include "engine/node/node_view.h"

namespace gpumend {
namespace {

bool can_return_now(const Fleet& fleet, const Node& node, Time now) {
  if (!node.live.agent.heard || node.live.agent.restating) return false;
  if (!node.status().reachable || blocker(Intent::make_room, fleet, node, now)) return false;
  // Only a validation would make a fault of a part that went missing while the node was out.
  const auto went_missing = [&](const KnownPart& each) { return each.missing_since >= node.record.incident->opened; };
  return std::ranges::none_of(node.health.unpack().parts, went_missing);
}

}  // namespace

const Node* node_to_make_room(const Fleet& fleet, const Node& faulty, const std::set<NodeName>& taken, Time now) {
  const Boxed<NodeIncident>& incident = faulty.record.incident;
  const std::set<NodeName>& candidates = fleet.index().degraded_and_out();
  if (candidates.empty() || !incident || incident->fault.verdict != Verdict::faulty ||
      incident->fault.signature == manual_signature)
    return nullptr;
  if (const auto wait = blocker(Intent::leave_service, fleet, faulty, now); wait && wait->kind != Blocker::Kind::budget)
    return nullptr;
  // After a restart or a restore, an agent may yet report a fault that is worse.
  if (now < fleet.started + fleet.start_grace()) return nullptr;

  const PolicyInForce policy{faulty.policy, faulty.group};
  const std::vector<FullDomain> full =
      fleet.budgets.full(BudgetKind::out_of_service, faulty.budget.domains(), {&policy, 1}, fleet.settings.policy);
  const Node* best = nullptr;
  std::tuple<bool, bool, std::uint64_t> best_claim;
  for (const NodeName& name : candidates) {
    const Node& node = fleet.nodes.at(name);
    const auto frees_it = [&](const FullDomain& each) { return node.budget.is_in(each.domain->scope); };
    if (!node.record.incident || taken.contains(name) || !std::ranges::all_of(full, frees_it) ||
        !can_return_now(fleet, node, now))
      continue;
    // A busy node is furthest from its repair, and the newest has waited least.
    const std::tuple claim(node.record.incident->makes_room(), !node.status().jobs.empty(), node.record.incident->id);
    if (best != nullptr && claim < best_claim) continue;
    best = &node;
    best_claim = claim;
  }
  return best;
}

}  // namespace gpumend
