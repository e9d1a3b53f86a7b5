#pragma once

#include "simulation/safety/truth.h"

namespace gpumend::sim {

// For rule 11: the faults that the controller has been told of, and that nothing has settled. A logged fault is settled
// once an action that can cure it has run and the node has then passed its checks. One that the node's checks see is
// settled when it is really gone. A person can dismiss either.
class Ledger {
 public:
  Ledger(const Scenario& scenario, const Truth& truth) : scenario_(&scenario), truth_(&truth) {}

  // `seen` is when the node logged it, or when a check found it.
  void told(const NodeName& node, const FaultKind& kind, Time seen);
  // `part` is the one that a reset was for.
  void acted(const NodeName& node, Action action, const Component& part, Time now);
  // A person may hold a lighter action to be enough, unless the fault needs other hardware.
  void chosen_by_person(const Repair& repair, Time now);
  void ticket_done(const Ticket& ticket, Time now);
  // Or a person has put the node in service without them.
  void passed_checks(const NodeName& node);
  // Those that `meant` picks. A fault that strikes after `until` is a new matter.
  void dismiss(const NodeName& node, const std::function<bool(const FaultKind&)>& meant, Time until);
  // It is owed again when it is next reported.
  void await_report(const NodeName& node, const FaultKind& kind) { nodes_[node][&kind].seen.reset(); }
  // Ends every dismissal that reaches into the future.
  void end_dismissals(const NodeName& node, Time now);

  // One of them, a faulty one for choice; or null.
  [[nodiscard]] const FaultKind* owed(const NodeName& node) const;

 private:
  struct Entry {
    std::optional<Time> seen;
    std::optional<Time> treated;
    std::optional<Time> validated;  // the time of the last treatment that checks have followed
    std::optional<Time> dismissed;
  };
  [[nodiscard]] Action lightest_cure(const NodeName& node, const FaultKind& kind) const;
  [[nodiscard]] bool is_owed(const NodeName& node, const FaultKind& kind, const Entry& entry) const;

  const Scenario* scenario_;
  const Truth* truth_;
  std::map<NodeName, std::map<const FaultKind*, Entry>> nodes_;
};

}  // namespace gpumend::sim
