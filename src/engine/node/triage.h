#pragma once

#include "engine/node/admission.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/learning.h"
#include "engine/node/node_case.h"
#include "engine/node/node_tickets.h"
#include "engine/node/parts.h"
#include "engine/node/revision.h"
#include "engine/node/validation_faults.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Where a node's signals arrive, from whatever source. It turns them into faults, and decides what those mean in the
// incident's present phase.
class Triage : NodePart {
 public:
  Triage(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, const PartList& parts,
         Learning& learning, Admission& admission, Revision& revision, ValidationFaults& validation_faults,
         NodeTickets& tickets, Workflow& workflow)
      : NodePart(node),
        signals_(whole.record.signals),
        case_(incident),
        faults_(faults),
        parts_(parts),
        learning_(learning),
        admission_(admission),
        revision_(revision),
        validation_faults_(validation_faults),
        tickets_(tickets),
        workflow_(workflow) {}

  void take_signals(const std::vector<Signal>& signals) { take_signals(signals, faults_.any_shows()); }
  // `had_fault` says whether a fault showed before the caller removed any signals.
  void take_signals(const std::vector<Signal>& signals, bool had_fault);
  // The node restarted before these lines could be reported. That is what a fault that crashes it looks like.
  void take_signals_of_earlier_boot(const std::string& earlier_boot, std::span<const Signal> signals);
  // Acts on the node's signals as they now stand.
  void review(bool had_fault);

 private:
  void recommend(const Diagnosis& fault);
  void fault_shows(const Diagnosis& fault, bool had_fault);
  void no_fault_shows();

  SignalSet& signals_;
  NodeCase& case_;
  FaultTracker& faults_;
  const PartList& parts_;
  Learning& learning_;
  Admission& admission_;
  Revision& revision_;
  ValidationFaults& validation_faults_;
  NodeTickets& tickets_;
  Workflow& workflow_;
};

// A line of the log, with how often it came.
[[nodiscard]] std::string quote(const Signal& signal);

}  // namespace gpumend
