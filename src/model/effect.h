#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/action.h"
#include "model/component.h"
#include "model/inventory.h"
#include "model/node_name.h"
#include "model/scheduler.h"
#include "model/topology.h"

// Everything that the engine can ask for. A node has at most one scheduler call under way.
namespace gpumend::effect {

// What a write was decided on. Engine::step fills it in, and writes.h says how it is checked before the write goes out.
struct Guard {
  struct Seen {
    NodeName node;
    NodeStatus status;
    std::optional<NodeName> hypervisor;  // as in ReadNodeStatus
  };
  Time decided;
  Duration good_for{};       // after this long it must not be started
  std::optional<Seen> seen;  // none if the write does not rest on what the scheduler shows
};

// Answered by event::Status.
struct ReadNodeStatus {
  NodeName node;
  std::uint64_t call = 0;
  bool with_jobs = true;
  std::vector<NodeName> neighbours;  // to look at too
  // A bystander that has come since then ignores the cordon, as each of its successors would. It is left out.
  std::optional<Time> evicted_at;
  bool urgent = false;  // a faulty node takes jobs until it is answered
  // The host of the node's virtual machines, which may be the node. It alone need not be known to the scheduler.
  // Engine::step fills it in.
  std::optional<NodeName> hypervisor;
};

// These three are answered by event::Written. Each follows a successful ReadNodeStatus, and may be repeated.
struct Cordon {
  NodeName node;
  std::uint64_t call = 0;
  std::string reason;
  Guard guard;
};
struct Evict {
  NodeName node;
  std::uint64_t call = 0;
  bool bystanders = false;           // as well as the jobs
  std::vector<NodeName> neighbours;  // to clear too
  // The losses that the repair was ruled on. Work whose eviction would lose anything else is left alone.
  std::vector<std::string> accepted_losses;
  bool gpu_holders = false;  // stop these too, once the jobs have gone
  Guard guard;
};
struct Uncordon {
  NodeName node;
  std::uint64_t call = 0;
  Guard guard;
};

// Asks for every node that the scheduler has. Answered by event::Listed.
struct List {};

// A message for the owners of jobs. It has no answer.
struct Notify {
  NodeName node;
  std::vector<Job> jobs;
  std::string text;
  bool ask_to_checkpoint = false;
};

// A disruptive action, answered by event::Acted. It is asked for once and must never be retried.
struct Act {
  NodeName node;
  std::uint64_t repair = 0;
  Action action = Action::none;
  Component component;
  std::string reason;
  Time expires;
  std::optional<NodeName> spare;  // for a migration
  HostAccess host;
  std::string boot;  // the id of the one that it is meant for
  Guard guard;
};

// Turns on what an Act that was cut short may have left off, and does nothing to what runs. Answered by
// event::PowerChecked; may be repeated.
struct PowerOn {
  Act act;
};

// Takes back what a reprovision or a migration that never took effect had made ready, so that no later restart loses
// data by it. Answered by event::Undone.
struct Undo {
  Act act;
};

// Reads a BMC's event log. Answered by event::Collected.
struct ReadBmcLog {
  NodeName node;
  std::uint64_t repair = 0;
  HostAccess host;
};

// Lights a machine's locator, or puts it out. It has no answer.
struct Locate {
  HostAccess host;
  bool on = true;
};

// Tests a cordoned node with a job of the scheduler. Answered by event::Tested.
struct RunTestJob {
  NodeName node;
  std::uint64_t call = 0;
  Guard guard;
};

// Keeps every job but gpumend's own sweeps off the node, or ends that. Answered by event::Written; may be repeated.
struct Reserve {
  NodeName node;
  std::uint64_t call = 0;
  bool on = true;
  Guard guard;
};

// Reads every source of the fabric. Answered by event::Surveyed.
struct SurveyFabric {
  std::uint64_t call = 0;
  std::vector<Port> optics;  // whose modules to read too
  bool with_jobs = false;
};

// Answered by event::IdleFound.
struct FindIdle {
  std::uint64_t call = 0;
};

// Runs a sweep as a job, at once or not at all. Answered by event::Swept.
struct StartSweep {
  std::uint64_t sweep = 0;
  std::vector<NodeName> nodes;
  std::string partition;
  std::optional<NodeName> reserved;
  Guard guard;
};

// Answered by event::PortChanged. Only enabling may be repeated.
struct ChangePort {
  std::uint64_t fault = 0;
  std::uint64_t repair = 0;  // 0 for enabling
  Action action = Action::port_disable;
  Port port;
  Time expires;
  Guard guard;

  [[nodiscard]] bool enables() const { return repair == 0; }
};

}  // namespace gpumend::effect

namespace gpumend {

using Effect = std::variant<effect::ReadNodeStatus, effect::Cordon, effect::Evict, effect::Uncordon, effect::Notify,
                            effect::Act, effect::List, effect::Reserve, effect::SurveyFabric, effect::FindIdle,
                            effect::StartSweep, effect::ChangePort, effect::PowerOn, effect::Undo, effect::ReadBmcLog,
                            effect::Locate, effect::RunTestJob>;

}  // namespace gpumend
