#include "simulation/safety/ledger.h"

namespace gpumend::sim {

void Ledger::told(const NodeName& node, const FaultKind& kind, Time seen) {
  Entry& entry = nodes_[node][&kind];
  entry.seen = std::max(entry.seen, std::optional(seen));
}

// A site that gives its own ladder has said what may cure any fault.
Action Ledger::lightest_cure(const NodeName& node, const FaultKind& kind) const {
  const std::vector<Action>& own_ladder = scenario_->policy_of(node).ladder;
  return own_ladder.empty() ? kind.lightest_cure : std::min(kind.lightest_cure, own_ladder.front());
}

void Ledger::acted(const NodeName& node, Action action, const Component& part, Time now) {
  for (const FaultKind& kind : fault_kinds()) {
    const Action lightest = lightest_cure(node, kind);
    const bool restart_may_do = restarts_node(action) && lightest < Action::migrate;
    const bool reaches = action != Action::gpu_reset || same_part(part, kind.signal.component);
    if (action == Action::migrate || restart_may_do || (action >= lightest && reaches))
      nodes_[node][&kind].treated = now;
  }
}

void Ledger::chosen_by_person(const Repair& repair, Time now) {
  for (const FaultKind& kind : fault_kinds()) {
    if (kind.signal.signature == repair.signature && lightest_cure(repair.node, kind) < Action::migrate)
      nodes_[repair.node][&kind].treated = now;
  }
}

void Ledger::ticket_done(const Ticket& ticket, Time now) {
  for (const FaultKind& kind : fault_kinds()) {
    if (names_part(ticket, kind.signal.component)) nodes_[ticket.node][&kind].treated = now;
  }
}

void Ledger::passed_checks(const NodeName& node) {
  for (auto& [kind, entry] : nodes_[node]) entry.validated = entry.treated;
}

void Ledger::dismiss(const NodeName& node, const std::function<bool(const FaultKind&)>& meant, Time until) {
  // What checks find is on view for as long as it is there, even while gpumend does not act on it.
  for (const InjectedFault& fault : truth_->machines.at(node).faults) nodes_[node].try_emplace(fault.kind);
  for (auto& [kind, entry] : nodes_[node]) {
    // A dismissal with no end also reaches a fault that is first reported while the cordon is being missed.
    if ((entry.seen || kind->sign != Sign::logged || until == Time::max()) && meant(*kind))
      entry.dismissed = std::max(entry.dismissed, std::optional(until));
  }
}

void Ledger::end_dismissals(const NodeName& node, Time now) {
  for (auto& [kind, entry] : nodes_[node]) entry.dismissed = std::min(entry.dismissed, std::optional(now));
}

bool Ledger::is_owed(const NodeName& node, const FaultKind& kind, const Entry& entry) const {
  if (kind.sign == Sign::logged) return entry.seen > entry.validated && entry.seen > entry.dismissed;
  const InjectedFault* fault = truth_->machines.at(node).fault(kind);
  return fault != nullptr && entry.seen >= fault->since && entry.dismissed < fault->seems_since;
}

const FaultKind* Ledger::owed(const NodeName& node) const {
  const auto entries = nodes_.find(node);
  if (entries == nodes_.end()) return nullptr;
  const FaultKind* worst = nullptr;
  for (const auto& [kind, entry] : entries->second) {
    if (is_owed(node, *kind, entry) && (worst == nullptr || kind->faulty)) worst = kind;
  }
  return worst;
}

}  // namespace gpumend::sim
