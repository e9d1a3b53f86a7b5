#pragma once

#include "engine/node/boots.h"
#include "engine/node/node_case.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Decides whether a report comes from the node, from the node after a restart, or from a copy of its disk.
// engine/node/clones.h states the rules.
class Identity : NodePart {
 public:
  Identity(const NodePart& node, Node& whole, NodeCase& incident, Boots& boots, Workflow& workflow)
      : NodePart(node),
        identity_(whole.record.identity),
        watch_(whole.live.boots),
        scheduler_(whole.live.scheduler),
        case_(incident),
        boots_(boots),
        workflow_(workflow) {}

  // Returns whether to believe the report. If so, its boot is now the node's.
  [[nodiscard]] bool recognise(const AgentReport& report);

 private:
  [[nodiscard]] bool recognise_current_boot(const AgentReport& report);
  [[nodiscard]] bool recognise_other_boot(const AgentReport& report);
  [[nodiscard]] bool is_network_boot(Action action) const;
  void follow_boot(const AgentReport& report);
  void found_copy(const std::string& other_boot, const std::string& machine);
  void dispute(std::string finding);
  void end_dispute(const AgentReport& report);

  NodeIdentity& identity_;
  BootWatch& watch_;
  SchedulerExchange& scheduler_;
  NodeCase& case_;
  Boots& boots_;
  Workflow& workflow_;
};

}  // namespace gpumend
