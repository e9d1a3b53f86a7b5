#pragma once

#include "engine/node/fault_tracker.h"
#include "engine/node/idle_tests.h"
#include "engine/node/node_case.h"
#include "engine/node/old_faults.h"
#include "engine/node/request_list.h"
#include "engine/node/triage.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// What a new boot means for a node: which signals and faults it ends, and what follows in the incident's phase.
class Boots : NodePart {
 public:
  Boots(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, OldFaults& old_faults,
        RequestList& requests, IdleTests& idle_tests, Triage& triage, Workflow& workflow)
      : NodePart(node),
        position_(whole.record.log),
        earlier_boots_(whole.record.earlier_boots),
        agent_(whole.live.agent),
        signals_(whole.record.signals),
        conditions_(whole.record.conditions),
        health_sequence_(whole.live.health_sequence),
        awaits_gpu_list_(whole.record.awaits_gpu_list),
        case_(incident),
        faults_(faults),
        old_faults_(old_faults),
        requests_(requests),
        idle_tests_(idle_tests),
        triage_(triage),
        workflow_(workflow) {}

  void begin(const std::string& new_boot);
  // The boot that `begin` has just made current had been thought to have ended. With `read_again`, its log is taken
  // from the start once more.
  void returned(bool read_again);

  // How far the log of a boot has been reported. It is remembered for the last few boots.
  [[nodiscard]] std::uint64_t& position_in(const std::string& any_boot);

 private:
  void restarted_while_in_service();
  void restarted_before_acting();
  void restarted_while_validating();

  LogMark& position_;
  std::vector<LogMark>& earlier_boots_;
  AgentContact& agent_;
  SignalSet& signals_;
  std::vector<Signal>& conditions_;
  std::uint64_t& health_sequence_;
  bool& awaits_gpu_list_;
  NodeCase& case_;
  FaultTracker& faults_;
  OldFaults& old_faults_;
  RequestList& requests_;
  IdleTests& idle_tests_;
  Triage& triage_;
  Workflow& workflow_;
};

}  // namespace gpumend
