#pragma once

#include "engine/node/admission.h"
#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/old_faults.h"
#include "engine/node/parts.h"
#include "engine/node/quarantines.h"
#include "engine/node/request_list.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// The two ends of a node's life: burn-in and retirement.
class ServiceLife : NodePart {
 public:
  ServiceLife(const NodePart& node, Node& whole, NodeCase& incident, NodeHealth& health, PartList& parts,
              Attempts& attempts, FaultTracker& faults, OldFaults& old_faults, RequestList& requests,
              Quarantines& hosts_left, Admission& admission, Workflow& workflow)
      : NodePart(node),
        signals_(whole.record.signals),
        conditions_(whole.record.conditions),
        health_sequence_(whole.live.health_sequence),
        may_enrol_until_(whole.record.may_enrol_until),
        former_machines_(whole.record.former_machines),
        case_(incident),
        health_(health),
        parts_(parts),
        attempts_(attempts),
        faults_(faults),
        old_faults_(old_faults),
        requests_(requests),
        hosts_left_(hosts_left),
        admission_(admission),
        workflow_(workflow) {}

  void burn_in(const event::Actor& by);
  // Another machine has taken the node's name. Call the first before its boot begins, and the second after that.
  void forget_machine();
  void welcome_machine();
  [[nodiscard]] Reply retire(const event::Actor& by);

 private:
  // A retired node's reports are ignored. If it ever comes back, all that its checks find must be news.
  [[nodiscard]] Diagnosis burn_in_fault() const;
  void forget_findings();

  SignalSet& signals_;
  std::vector<Signal>& conditions_;
  std::uint64_t& health_sequence_;
  std::optional<Time>& may_enrol_until_;
  std::vector<FormerMachine>& former_machines_;
  NodeCase& case_;
  NodeHealth& health_;
  PartList& parts_;
  Attempts& attempts_;
  FaultTracker& faults_;
  OldFaults& old_faults_;
  RequestList& requests_;
  Quarantines& hosts_left_;
  Admission& admission_;
  Workflow& workflow_;
};

}  // namespace gpumend
