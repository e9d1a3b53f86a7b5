#pragma once

#include "engine/node/node_part.h"

namespace gpumend {

// Saves the agent's and the BMC's evidence just before the action that could destroy it. A source that fails delays the
// action, and never stops it.
class EvidenceCollector : NodePart {
 public:
  EvidenceCollector(const NodePart& node, Node& whole)
      : NodePart(node), collection_(whole.live.collection), scheduler_(whole.live.scheduler) {}

  // Asks for the evidence the first time that it is called for a repair. Returns whether the wait for it is over.
  [[nodiscard]] bool is_saved();
  void take(const event::Collected& event);
  // The agent has sent all that it has for this repair.
  void agent_is_done(std::uint64_t repair);

 private:
  void source_ended();

  EvidenceCollection& collection_;
  SchedulerExchange& scheduler_;
};

}  // namespace gpumend
