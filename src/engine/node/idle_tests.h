#pragma once

#include "engine/fleet/fleet.h"
#include "engine/node/cordoning.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/parts.h"
#include "engine/node/triage.h"

namespace gpumend {

// Tests a node that is in service and has no job. The node is not cordoned for a test, and the test ends when work
// arrives.
class IdleTests : NodePart {
 public:
  IdleTests(const NodePart& node, Node& whole, Pacing& pacing, NodeCase& incident, Cordoning& cordoning,
            NodeHealth& health, PartList& parts, Triage& triage)
      : NodePart(node),
        test_(whole.live.idle_test),
        pacing_(pacing),
        case_(incident),
        cordoning_(cordoning),
        health_(health),
        parts_(parts),
        triage_(triage) {}

  // Starts a test when one is due, and keeps checking with the scheduler that the node is still idle.
  void tend();
  void end();
  // `after_results` is true for the read that was made after the agent's results had arrived.
  void take_status(const Result<NodeStatus>& status, bool after_results);
  void take_results(const CheckRun& run);
  // The agent has begun another step of the task.
  void extend(std::uint64_t task, Time expected_end);

 private:
  void postpone();
  void conclude(TestRun run);

  IdleTest& test_;
  Pacing& pacing_;
  NodeCase& case_;
  Cordoning& cordoning_;
  NodeHealth& health_;
  PartList& parts_;
  Triage& triage_;
};

}  // namespace gpumend
