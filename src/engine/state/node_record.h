#pragma once

#include "base/boxed.h"
#include "engine/state/cordon.h"
#include "engine/state/incident.h"
#include "engine/state/node_identity.h"
#include "engine/state/node_membership.h"
#include "engine/state/open_faults.h"
#include "engine/state/signal_set.h"
#include "model/report.h"
#include "model/request.h"
#include "policy/ladder.h"

namespace gpumend {

// The signatures of incidents that no log line opens.
constexpr std::string_view burn_in_signature = "burn-in";
constexpr std::string_view manual_signature = "manual-repair";
constexpr std::string_view reported_signature = "reported-fault";
constexpr std::string_view retired_signature = "retired";
constexpr std::string_view shared_host_signature = "shared-host";
constexpr std::string_view unreachable_signature = "node-unreachable";

struct NodeIncident : Incident {
  Diagnosis fault;  // the one that is being worked on; NodeRecord::faults has them all
  Time fault_since;
  std::string fault_boot;            // the boot in which the fault was last logged
  std::string ticket_boot;           // the boot in which the ticket was last opened
  LogMark treated_at;                // where the node's log stood when the last action or test began
  std::string found_in;              // the suite, if a test of the idle node found the fault
  std::vector<std::string> scripts;  // the site's scripts that have failed, and that the agent runs only when asked
  std::string doubt;                 // why the next repair must go to a person
  bool explores = false;             // every rung is tried, whatever has been learnt
  bool acted = false;                // an action was issued, or a technician was called
  bool burn_in = false;              // only a burn-in returns the node, and it counts against no budget
  bool may_enrol = false;            // once more, since the work under way may wipe the agent's credential
  Cordon cordon;

  bool operator==(const NodeIncident&) const = default;
};

// When something was last written to the history. It keeps a storm from filling the history.
struct LogThrottle {
  std::string key;
  Time time;

  bool operator==(const LogThrottle&) const = default;
};

// A machine that left with faults open, and whose name another has taken since.
struct FormerMachine {
  std::string id;  // as its firmware names it
  OpenFaults faults;
  std::vector<Attempt> attempts;

  bool operator==(const FormerMachine&) const = default;
};

// What is stored of one node, apart from its health record.
struct NodeRecord {
  NodeName name;
  LogMark log;  // the current boot, and how far its log has been reported
  std::vector<LogMark> earlier_boots;
  NodeIdentity identity;
  NodeMembership membership;
  std::vector<FormerMachine> former_machines;  // the last few, until they enrol somewhere
  LogMark enrolled_at;                         // lines up to here were written before the node enrolled
  std::optional<Time> may_enrol_until;         // as a person allowed
  SignalSet signals;
  std::vector<Signal> conditions;           // faults that the agent's checks still find, and that have been taken once
  std::optional<Time> job_refused;          // when the node's hook last turned a job away
  Boxed<Diagnosis> old_fault;               // from before enrolment, and still to be confirmed
  std::vector<Diagnosis> later_old_faults;  // which are confirmed after it
  std::optional<LogThrottle> onset;         // the signature and time of its last fault, for the breakers
  std::optional<NodeName> host;             // the spare that it was migrated to
  std::vector<Ticket> quarantines;          // open tickets for hosts that it has left
  std::vector<LogThrottle> noted;
  std::vector<Attempt> attempts;
  std::optional<Time> returned;
  std::vector<Time> releases_in_doubt;  // requests to lift its cordon that were not answered, and may yet take effect
  bool reserved = false;                // set before a reservation is asked for, and until it is known to have ended
  std::vector<RepairRequest> requests;  // from detectors; those that have ended are kept, so that a repeat is known
  Boxed<NodeIncident> incident;
  std::optional<Outage> outage;  // while it lasts
  OpenFaults faults;             // while the node has any, it has an incident
  std::string overridden;        // a fault that a person returned it with, until its next boot or incident
  bool awaits_gpu_list = false;  // the agent has not yet listed the GPUs of this boot
  bool seeks_cordon = false;     // after a restore, it may be under a cordon of gpumend's that the backup did not know

  bool operator==(const NodeRecord&) const = default;
};

[[nodiscard]] inline bool out_of_service(const NodeRecord& node) {
  return node.incident && node.incident->out_of_service();
}

[[nodiscard]] inline bool retired(const NodeRecord& node) {
  return node.incident && node.incident->in<phase::Retired>();
}

// Whether it is one of the nodes that budgets, breakers and surveys reckon with. A node that is powered down is one
// only while it has an incident, and one that is gone only while an action on it runs.
[[nodiscard]] bool counts_in_fleet(const NodeRecord& node);

// Whether it counts against `out_of_service`. A node that is new, retired or absent is not capacity that gpumend has
// taken from the fleet.
[[nodiscard]] inline bool uses_budget(const NodeRecord& node) {
  return out_of_service(node) && !retired(node) && !node.incident->burn_in && !node.membership.absence;
}

// Whether the node has had this boot before its current one. Boot ids have no order, so after a late report such a boot
// may be the one that is really running.
[[nodiscard]] bool is_earlier_boot(const NodeRecord& node, const std::string& boot);

// Whether the node was first heard of in `boot` after it had been in `other`. False if `boot` is no longer remembered.
[[nodiscard]] bool is_later_boot(const NodeRecord& node, const std::string& boot, const std::string& other);

// The action of its repair, once that has its authority and until it has ended.
[[nodiscard]] std::optional<Action> authorised_action(const NodeRecord& node);

// What the reason of its cordon should say now. It must have an incident.
[[nodiscard]] std::string true_cordon_reason(const NodeRecord& node);

// Whether its cordon is lifted for a sweep, so that only its reservation keeps jobs off it.
[[nodiscard]] bool awaits_sweep(const NodeRecord& node);

// Whether it has an incident, and gpumend has yet to do anything to it.
[[nodiscard]] bool untouched(const NodeRecord& node);

// Whether it is out only for degraded parts, and nothing has been done about them yet. Such a node may have to give its
// place under `out_of_service` to a faulty one.
[[nodiscard]] bool can_make_room(const NodeRecord& node);

}  // namespace gpumend
