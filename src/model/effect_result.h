#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/action.h"
#include "model/fabric.h"
#include "model/health.h"
#include "model/scheduler.h"

// The results of the effects in model/effect.h. Each reaches the engine as an event.
namespace gpumend::event {

// The result of a ReadNodeStatus.
struct Status {
  NodeName node;
  std::uint64_t call = 0;
  Result<NodeStatus> status;
};
// The result of a Cordon, an Evict, an Uncordon or a Reserve.
struct Written {
  NodeName node;
  std::uint64_t call = 0;
  Result<> result;
  std::string blocked;      // what forbids an eviction for now
  bool dropped = false;     // it was never sent; `result` is an error only if the scheduler is to blame for that
  bool called_off = false;  // it was stopped on its way, and may or may not have arrived
};

// The result of a List.
struct Listed {
  Result<std::vector<ListedNode>> nodes;
};

// The result of an Act.
struct Acted {
  NodeName node;
  std::uint64_t repair = 0;
  ActionOutcome outcome = ActionOutcome::failed;
  std::string detail;
  bool dropped = false;  // not issued because what it was decided on had changed; its executor is not at fault
};

// The result of a PowerOn.
struct PowerChecked {
  NodeName node;
  std::uint64_t repair = 0;
  Result<bool> was_off;
};

// The result of an Undo.
struct Undone {
  NodeName node;
  std::uint64_t repair = 0;
  Result<> result;
};

// Evidence from a node's agent, or the result of a ReadBmcLog.
struct Collected {
  NodeName node;
  std::uint64_t repair = 0;
  std::string name;
  Result<std::string> text;
  bool from_bmc = false;
};

// The result of a RunTestJob.
struct Tested {
  NodeName node;
  std::uint64_t call = 0;
  CheckOutcome outcome = CheckOutcome::unknown;
  std::string detail;
};

struct Surveyed {
  std::uint64_t call = 0;
  Survey survey;
  std::optional<Result<std::vector<PlacedJob>>> jobs;  // if they were asked for
};
struct IdleFound {
  std::uint64_t call = 0;
  Result<std::vector<IdleNode>> nodes;
};
struct Swept {
  std::uint64_t sweep = 0;
  SweepResult result;
};
struct PortChanged {
  std::uint64_t fault = 0;
  std::uint64_t repair = 0;
  ActionOutcome outcome = ActionOutcome::failed;
  std::string detail;
  bool dropped = false;  // as in Acted

  bool operator==(const PortChanged&) const = default;
};

}  // namespace gpumend::event
