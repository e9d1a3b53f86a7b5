// Rule 12: a write that was right when it was decided must still be right when it goes out.

#include "simulation/safety/checker.h"

namespace gpumend::sim {

void Checker::check_write(const Effect& write) {
  const auto stale = [&](const NodeName& node, std::string_view what) {
    fail(12, fmt::format("{} {}", node.str(), what));
  };
  const auto shows_drain_by_hand = [&](const NodeName& node) {
    const Machine& machine = truth_->machines.at(node);
    return machine.status.reason == drained_by_hand && !machine.hidden;
  };
  // Even then a person can have gpumend undo what it did before.
  const auto* change = std::get_if<effect::ChangePort>(&write);
  const bool undoes =
      (change != nullptr && change->enables() && memory_.links_asked_for.contains(change->fault)) ||
      std::holds_alternative<effect::Uncordon>(write) || std::holds_alternative<effect::Reserve>(write) ||
      std::holds_alternative<effect::RunTestJob>(write) || std::holds_alternative<effect::StartSweep>(write);
  if (observing_ && !undoes) fail(12, "a write went out after the mode had become observe");
  if (const auto* cordon = std::get_if<effect::Cordon>(&write)) {
    // To retire a node is a person's own order to cordon it. A restore may bring that order back after a burn-in.
    const IncidentNotes& notes = memory_.nodes[cordon->node].incident;
    if (under(SuspensionKind::pause, cordon->node) && !notes.retired && !notes.ignored)
      stale(cordon->node, "was cordoned during a pause");
    if (shows_drain_by_hand(cordon->node) && cordon->reason != drained_by_hand)
      stale(cordon->node, "had an administrator's newer drain overwritten");
  } else if (const auto* uncordon = std::get_if<effect::Uncordon>(&write)) {
    const NodeName& node = uncordon->node;
    if (shows_drain_by_hand(node)) stale(node, "had an administrator's newer drain lifted");
    const bool owes = memory_.nodes[node].incident.makes_room ? owes_faulty(node) : ledger_.owed(node) != nullptr;
    if (owes && !truth_->machines.at(node).reserved)  // a reserved node takes only gpumend's own sweeps
      stale(node, "was returned after a new fault had been reported");
    if (under(SuspensionKind::exclusion, node) && !memory_.nodes[node].incident.forced)
      stale(node, "was returned during its exclusion");
  } else if (const auto* evict = std::get_if<effect::Evict>(&write)) {
    std::vector<NodeName> disturbed = evict->neighbours;
    disturbed.push_back(evict->node);
    check_interruption(evict->node, disturbed);
  } else if (const auto* act = std::get_if<effect::Act>(&write)) {
    const std::vector<NodeName> disturbed = truth_->disturbed_by(act->node, act->action);
    check_interruption(act->node, disturbed);
    if (act->boot != memory_.nodes[act->node].boot) stale(act->node, "was repaired after it had reported a new boot");
    for (const NodeName& name : disturbed) {
      if (!truth_->machines.at(name).status.jobs.empty())
        stale(name, "lost a job that began after its repair was decided");
    }
  } else if (change != nullptr) {
    if (under(SuspensionKind::pause, scenario_->sound)) fail(12, change->port.str() + " was changed during a pause");
  } else if (const auto* sweep = std::get_if<effect::StartSweep>(&write)) {
    for (const NodeName& name : sweep->nodes) {
      if (under(SuspensionKind::pause, name)) stale(name, "was swept during a pause");
    }
  }
}

void Checker::check_local_repair(const NodeName& node) {
  if (const auto order = order_against_repair(node))
    fail(12, fmt::format("{} was told to repair itself during its {}", node.str(), *order));
}

void Checker::check_interruption(const NodeName& node, const std::vector<NodeName>& disturbed) {
  if (const auto order = order_against_repair(node))
    fail(12, fmt::format("{} was disturbed during its {}, which came after the decision", node.str(), *order));
  for (const NodeName& name : disturbed) {
    if (!truth_->machines.at(name).status.cordoned) fail(12, name.str() + " was disturbed after its cordon was lifted");
    if (under(SuspensionKind::exclusion, name)) fail(12, name.str() + " was disturbed during its exclusion");
  }
}

}  // namespace gpumend::sim
