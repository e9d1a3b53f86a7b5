#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/action.h"
#include "model/component.h"
#include "model/health.h"
#include "model/node_name.h"

// What operators read: repairs, tickets, mutes and history.
namespace gpumend {

enum class NodeState : std::uint8_t {
  in_service,
  cordoned,
  draining,
  repairing,
  validating,
  awaiting_technician,
  burn_in,
  retired,
  powered_down,
  deleted,
  removed
};
constexpr auto names_of(NodeState) {
  return words("in-service", "cordoned", "draining", "repairing", "validating", "awaiting-technician", "burn-in",
               "retired", "powered-down", "deleted", "removed");
}
// Lists leave such a node out unless they are asked for it.
constexpr bool is_absent(NodeState state) { return state >= NodeState::powered_down; }

// What happened under this name until then is part of a node's history.
struct FormerName {
  NodeName name;
  Time until;

  bool operator==(const FormerName&) const = default;
};

struct NodeSummary {
  NodeName name;
  NodeState state = NodeState::in_service;
  std::string boot;
  std::optional<Time> heard;  // since the controller started
  std::string signature;
  std::string fault;
  std::string waiting_for;
  Presence agent = Presence::reporting;
};

enum class GateKind : std::uint8_t { validated, data_loss, blast_radius, replica, ownership, controller, doubt };
constexpr auto names_of(GateKind) {
  return words("validated", "data-loss", "blast-radius", "replica", "ownership", "controller", "doubt");
}

// One condition for acting unattended, and how it came out.
struct Gate {
  GateKind kind = GateKind::doubt;
  bool passed = false;
  std::string reason;

  bool operator==(const Gate&) const = default;
};

enum class RepairState : std::uint8_t { awaiting_approval, waiting, running, succeeded, failed, cancelled };
constexpr auto names_of(RepairState) {
  return words("awaiting-approval", "waiting", "running", "succeeded", "failed", "cancelled");
}

// One rung, tried once on one node.
struct Repair {
  std::uint64_t id = 0;
  NodeName node;
  Action action = Action::none;
  RepairState state = RepairState::awaiting_approval;
  std::string signature;
  Component component;
  std::string summary;
  std::vector<Gate> gates;
  double gpu_hours = 0;          // at stake, when it was last ruled on
  std::optional<Time> deadline;  // for an answer
  bool proceeds = false;         // at that deadline, rather than paging again
  bool overrides = false;        // a person let it pass budgets, breakers and delays
  std::string approved_by;       // empty when it runs on the policy's authority
  bool approved_by_deadline =
      false;  // nobody answered in time, so the approval lasts only while the policy allows that
  std::string outcome;
  Time created;
  std::optional<Time> issued;
  std::optional<Time> ended;

  [[nodiscard]] std::string authority() const { return approved_by.empty() ? "the policy" : approved_by; }
  void withdraw_approval() {
    approved_by.clear();
    approved_by_deadline = false;
  }
  bool operator==(const Repair&) const = default;
};

// One incident's time out of service.
struct Outage {
  std::uint64_t incident = 0;
  NodeName node;
  std::string signature;
  std::uint64_t gpus = 0;
  Time began;
  std::optional<Time> idle;  // when it was first seen with no job
  std::optional<Time> ended;
  bool returned = false;  // to service, and was not retired

  bool operator==(const Outage&) const = default;
};

// The start of one incident, kept for finding what keeps failing.
struct Fault {
  NodeName node;
  Time time;
  std::string signature;
  std::string serial;
  std::string summary;
};

struct Location {
  std::string hall;
  std::string rack;
  std::string slot;

  bool operator==(const Location&) const = default;
};

// "hall H1, rack A, slot 3", as far as it is known.
[[nodiscard]] inline std::string describe(const Location& where) {
  std::string text;
  for (const auto& [word, value] : {std::pair{"hall", where.hall}, {"rack", where.rack}, {"slot", where.slot}}) {
    if (!value.empty()) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", word, value);
  }
  return text;
}

enum class TicketState : std::uint8_t { open, done, cancelled };
constexpr auto names_of(TicketState) { return words("open", "done", "cancelled"); }

struct Ticket {
  std::uint64_t id = 0;
  NodeName node;
  TicketState state = TicketState::open;
  std::optional<NodeName> host;  // the machine to go to, if a migration has parted it from the node
  Location location;
  std::string signature;
  Component component;
  std::string summary;
  std::string instructions;
  std::string runbook;
  std::string rma;
  std::vector<std::string> evidence;
  std::vector<Action> tried;
  Time created;
  std::optional<Time> ended;
  std::optional<TestState> validation;  // of the work that was last reported done
  bool free_to_touch = false;           // every node on the machine is cordoned and idle
  std::string notice;                   // says so, or why not, and begins the instructions; empty for a link
  bool technician_called = true;        // false until the machine is first free, and until then no tracker is told
  bool remote = false;                  // it is for an administrator, and nobody is to touch the machine
  std::string provider;                 // of a rented machine, whose support takes the technician's place
  std::string instance_id;

  bool operator==(const Ticket&) const = default;
};

struct Mute {
  std::string signature;
  Time until;
  std::string actor;
  std::string reason;

  bool operator==(const Mute&) const = default;
};

enum class HistoryKind : std::uint8_t {
  enrolment,
  boot,
  signal,
  gap,
  diagnosis,
  recommendation,
  approval,
  cordon,
  drain,
  action,
  validation,
  release,
  ticket,
  mute,
  suspension,
  breaker,
  configuration,
  page,
  part,
  retirement,
  request,
  evidence,
};
constexpr auto names_of(HistoryKind) {
  return words("enrolment", "boot", "signal", "gap", "diagnosis", "recommendation", "approval", "cordon", "drain",
               "action", "validation", "release", "ticket", "mute", "suspension", "breaker", "configuration", "page",
               "part", "retirement", "request", "evidence");
}

// What an outside system can ask to be told of.
enum class Topic : std::uint8_t { approval, breaker, ticket, page };
constexpr auto names_of(Topic) { return words("approval", "breaker", "ticket", "page"); }

struct HistoryEntry {
  std::uint64_t id = 0;          // given by the store
  std::optional<NodeName> node;  // none for what concerns the whole fleet
  Time time;
  HistoryKind kind = HistoryKind::signal;
  std::string actor;
  std::string text;
  std::string serial;            // of the part concerned, where known
  std::string signature;         // on an entry that names a fault for which the node needs repair
  std::optional<Action> action;  // on one that issues a repair or opens a ticket
  Topic topic = Topic::page;     // an entry that is no page is sent out only under another; not stored
  std::uint64_t ticket = 0;      // on an entry of the topic `ticket`, the one that it announces; not stored
};

}  // namespace gpumend
