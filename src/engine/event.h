#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/result.h"
#include "engine/settings.h"
#include "model/action.h"
#include "model/diagnosis.h"
#include "model/effect_result.h"
#include "model/fabric.h"
#include "model/report.h"
#include "model/request.h"
#include "model/scheduler.h"
#include "model/scope.h"

// Everything that the engine can be told.
namespace gpumend::event {

// The first event of every run. Effects that were under way before it have no results to come.
struct Start {};
// `Engine::next_wake` has come.
struct Tick {};
// The controller's clock was set forward by this much, or back if it is negative, and no such time has passed. It may
// come before Start.
struct ClockStepped {
  Duration by{};
  bool certain = true;  // if false, that time may really have passed while no controller ran
};

struct Enrol {
  NodeName node;
  LogMark log_end;
  std::string machine;  // as its firmware names it; empty if that is not known
};
struct EnrolmentRefused {
  NodeName node;
  std::string boot;
};
struct Report {
  NodeName node;
  AgentReport report;
};

// A detector asks for a repair. A repeat changes nothing.
struct Requested {
  NodeName node;
  RepairRequest request;
};
struct RequestWithdrawn {
  NodeName node;
  RepairRequest request;
};
// Every request that the scheduler's object for the node carries. Any other such request is withdrawn.
struct RequestsSeen {
  NodeName node;
  std::vector<RepairRequest> requests;
};
// Where the scheduler's labels say that the nodes are. Where the inventory differs, it wins.
struct Placed {
  Inventory places;
};

// Who gave a command, and why.
struct Actor {
  std::string actor;
  std::string reason;
};
// The dangers of an action that the person has been told of, and accepts.
struct Acknowledged {
  std::string phrase;                   // "wipe NODE", for an action that loses data
  std::optional<std::uint64_t> ticket;  // the open ticket that the action cancels
};
struct Approve {
  std::uint64_t repair = 0;
  Actor by;
  std::optional<Action> instead;
  std::optional<Action> expected;  // the repair must still be this action, and wait for an answer
  Acknowledged acknowledged;
};
struct Reject {
  std::uint64_t repair = 0;
  Actor by;
  std::optional<Action> expected;
};
struct ChooseRepair {
  NodeName node;
  Action action = Action::none;
  Actor by;
  bool overrides = false;
  Acknowledged acknowledged;
  std::optional<std::string> revision;  // the node's explanation must still have this revision
};
struct Release {
  NodeName node;
  bool force = false;
  Actor by;
  std::optional<std::string> revision;
};
struct FinishTicket {
  std::uint64_t ticket = 0;
  Actor by;
  bool by_tracker = false;  // a tracker reports this only once, so it is accepted even while a job runs
};
// A node need not have enrolled, if the inventory or the scheduler knows it.
struct BurnIn {
  std::vector<NodeName> nodes;
  Actor by;
};

struct Retire {
  NodeName node;
  Actor by;
};

struct Remove {
  NodeName node;
  Actor by;
};
struct Rename {
  NodeName node;
  NodeName new_name;
  Actor by;
};

struct AllowEnrolment {
  NodeName node;
  Actor by;
};
// A length of 0 ends the mute.
struct MuteSignature {
  std::string signature;
  Duration length{};
  Actor by;
  std::optional<Time> expected;  // a mute that is in force must end at just this time
};

struct Suspend {
  SuspensionKind kind = SuspensionKind::pause;
  std::string scope;
  std::optional<Time> from;
  std::optional<Duration> length;
  Actor by;
  std::optional<std::vector<Suspension>> expected;  // there must be no other of this kind and scope
};
struct Resume {
  SuspensionKind kind = SuspensionKind::pause;
  std::string scope;
  Actor by;
  std::optional<std::vector<Suspension>> expected;
};
struct CloseBreaker {
  std::string breaker;  // its scope or its id
  Actor by;
};
struct Configure {
  std::shared_ptr<const Settings> settings;
  Actor by;
};

struct JobCheckpointed {
  std::string job;
  bool local = false;
  std::string owner;  // the authenticated caller; the report counts only if the job is theirs
};

// A diagnosis of a node from evidence that users can write, such as a job's log.
struct Submitted {
  NodeName node;
  std::string job;
  std::string actor;
  Diagnosis diagnosis;
  bool singled_out = true;  // false if the node is one suspect among many
};

// With no nodes, it tests all that are idle.
struct TestFabric {
  std::vector<NodeName> nodes;
  Actor by;
};
// A job failed, and its logs do not say why. Its nodes are swept as they fall idle.
struct JobUnexplained {
  std::string job;
  std::vector<NodeName> nodes;
};
// For a false alarm, or a cable that is meant to be gone.
struct DismissFabricFault {
  std::uint64_t fault = 0;
  Actor by;
};

}  // namespace gpumend::event

namespace gpumend {

using Event =
    std::variant<event::Start, event::Tick, event::Enrol, event::Report, event::Status, event::Written, event::Acted,
                 event::Approve, event::Reject, event::ChooseRepair, event::Release, event::FinishTicket,
                 event::AllowEnrolment, event::MuteSignature, event::EnrolmentRefused, event::Suspend, event::Resume,
                 event::CloseBreaker, event::Configure, event::JobCheckpointed, event::Submitted, event::Listed,
                 event::BurnIn, event::Retire, event::Surveyed, event::IdleFound, event::Swept, event::PortChanged,
                 event::TestFabric, event::JobUnexplained, event::DismissFabricFault, event::PowerChecked,
                 event::Undone, event::Collected, event::Tested, event::Requested, event::RequestWithdrawn,
                 event::RequestsSeen, event::Placed, event::ClockStepped, event::Remove, event::Rename>;

}  // namespace gpumend
