#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/boxed.h"
#include "engine/event.h"
#include "engine/state/node_identity.h"
#include "engine/state/open_faults.h"
#include "engine/state/packed_health.h"
#include "model/diagnosis.h"
#include "model/effect.h"
#include "model/records.h"
#include "model/scope.h"
#include "policy/ladder.h"
#include "policy/track_record.h"

// What the engine must remember across a restart.
namespace gpumend {

// docs/architecture.md draws the transitions.
enum class Stage : std::uint8_t {
  inquiry,   // in service; a fault from before enrolment, or a submitted one, is being checked or asked about
  queued,    // in service; not allowed out yet
  planning,  // cordoning it, and choosing the rung
  held,      // by a breaker or a person's order, with nothing proposed
  awaiting_approval,
  draining,
  repairing,
  validating,
  releasing,
  parked,  // a person rejected the repair
  ticketed,
  retired,  // until a person says otherwise
};
constexpr auto names_of(Stage) {
  return words("inquiry", "queued", "planning", "held", "awaiting-approval", "draining", "repairing", "validating",
               "releasing", "parked", "ticketed", "retired");
}

// Whose cordon the node was last seen under.
enum class CordonOwner : std::uint8_t { none, ours, foreign };
constexpr auto names_of(CordonOwner) { return words("none", "ours", "foreign"); }

struct CordonRecord {
  std::string reason;  // unique to the incident, and recorded before it is written; it proves ownership
  CordonOwner hold = CordonOwner::none;
  std::string foreign_reason;
  bool written = false;
  bool expected = false;     // if it is gone now, a person lifted it; not so after a restart of the node
  std::string registration;  // of the node, when the cordon was last seen
  std::string held_for;      // the signature of the incident's fault at that time

  bool operator==(const CordonRecord&) const = default;
};

struct Drain {
  std::uint64_t repair = 0;
  Time since;              // when that repair first got its authority
  bool postponed = false;  // by a breaker or an order, before the jobs were told; their wait has not begun
  bool owners_told = false;
  std::optional<Time> first_eviction;
  std::string blocked;    // what forbade the last eviction
  bool rejected = false;  // a person refused the eviction for a ticket, so the jobs run until they end

  bool operator==(const Drain&) const = default;
};

struct Issued {
  LogMark log;  // where the node's log stood
  std::vector<Signal> set_aside;
  std::optional<NodeName> spare;
  Time deadline;
  std::optional<ActionOutcome> outcome;
  std::string detail;
  bool by_agent = false;
  bool switches = false;  // its executor turns the machine off and on

  bool operator==(const Issued&) const = default;
};

// How far the fabric has come in vouching for a node, once its own checks have.
enum class FabricValidation : std::uint8_t {
  none,
  survey,   // a fresh one must show its links sound
  reserve,  // the scheduler runs no job on a cordoned node, so it is first reserved
  lift,     // and then has its cordon lifted
  sweep,
};
constexpr auto names_of(FabricValidation) { return words("none", "survey", "reserve", "lift", "sweep"); }

struct Validation {
  std::optional<std::uint64_t> task;  // while the agent's checks are awaited
  std::optional<Time> retry_at;       // after checks that could not run
  std::optional<Time> soak_until;     // once the checks have passed
  bool needs_proof = false;           // nothing has restarted the node since the fault, so quiet alone proves nothing
  bool requested = false;             // by a person who holds the fault to be a false alarm
  std::string obstacle;
  bool awaits_look = false;  // the task is given once the scheduler has shown whether the node is idle
  bool under_load = false;
  std::uint64_t step = 0;  // the furthest test that the agent has begun
  FabricValidation proof = FabricValidation::none;
  Time proof_since;
  bool job_passed = false;
  bool load_tested = false;  // by the agent's tests, and on the GPUs where the fault needs that

  bool operator==(const Validation&) const = default;
};

// A node's trouble, from its first diagnosis to its return to service.
struct Incident {
  std::uint64_t id = 0;
  Stage stage = Stage::queued;
  Time opened;
  Time stage_since;
  std::optional<Time> remind_at;
  Diagnosis fault;  // the one that is being worked on; NodeRecord::faults has them all
  Time fault_since;
  std::string last_failure;          // of a repair or a validation
  std::string fault_boot;            // in which it was last logged
  std::string ticket_boot;           // in which its ticket was last opened
  std::string found_in;              // the suite, if a test of the idle node found it
  std::vector<std::string> scripts;  // that have failed in its validations, and that the agent runs only when asked
  bool explores = false;             // it tries every rung, whatever has been learnt
  std::string doubt;                 // why its next repair must go to a person
  bool acted = false;
  bool forced = false;      // a person released it without validation
  bool burn_in = false;     // only a burn-in returns it, and it counts against no budget
  bool may_enrol = false;   // once, since the repair or the ticket under way may wipe the agent's credential
  bool makes_room = false;  // it is being released only to wait its turn again, behind a faulty node
  CordonRecord cordon;
  std::optional<Repair> repair;
  std::optional<Ticket> ticket;
  Drain drain;
  Issued issued;
  Validation validation;

  bool operator==(const Incident&) const = default;
};

// Keeps a storm from filling the history.
struct LogThrottle {
  std::string key;
  Time time;

  bool operator==(const LogThrottle&) const = default;
};

struct NodeRecord {
  NodeName name;
  LogMark log;  // the current boot, and how far its log has been reported
  std::vector<LogMark> earlier_boots;
  NodeIdentity identity;
  LogMark enrolled_at;                      // lines up to here are history
  std::optional<Time> may_enrol_until;      // as a person allowed
  std::vector<Signal> signals;              // of this boot, and not yet dealt with
  std::vector<Signal> conditions;           // that checks still find, and that have been taken once
  std::optional<Time> job_refused;          // by its hook
  std::vector<Signal> muted;                // kept only to explain their victims
  Boxed<Diagnosis> old_fault;               // from before enrolment, while nothing may be done about it
  std::vector<Diagnosis> later_old_faults;  // which are asked about after it
  std::optional<LogThrottle> onset;         // the signature of its last fault, for the breakers
  std::optional<NodeName> host;             // the spare that it was migrated to
  std::vector<Ticket> quarantines;          // open, for hosts that it has left
  std::vector<LogThrottle> noted;
  std::vector<Attempt> attempts;
  std::optional<Time> returned;
  std::vector<Time> releases_in_doubt;  // requests to lift its cordon that were not answered, and may yet take effect
  bool reserved = false;                // recorded before it is asked for, and until it is known to be undone
  std::vector<RepairRequest> requests;  // open, or kept so that a repeat is known
  Boxed<Incident> incident;
  std::optional<Outage> outage;  // while it lasts
  OpenFaults faults;             // while it has any, it has an incident
  bool awaits_gpu_list = false;  // the first of this boot
  bool seeks_cordon = false;     // after a restore: it may be under a cordon of gpumend's that the backup did not know

  bool operator==(const NodeRecord&) const = default;
};

struct FleetRecord {
  std::uint64_t incidents = 0;  // the last id given, as are the rest of these counts
  std::uint64_t repairs = 0;
  std::uint64_t tickets = 0;
  std::uint64_t tasks = 0;
  std::uint64_t breakers = 0;
  std::uint64_t fabric_faults = 0;
  std::uint64_t fabric_tests = 0;
  std::uint64_t sweeps = 0;
  Time breaker_closed;  // faults up to here are not counted again after a restart
  std::vector<Mute> mutes;
  std::vector<Suspension> suspensions;
  bool restored = false;       // from a backup, and no controller has started on it since
  bool ever_restored = false;  // so a node that seems new may have a cordon of gpumend's

  bool operator==(const FleetRecord&) const = default;
};

struct FabricRecords {
  std::vector<Link> links;
  std::vector<FabricFault> faults;
  std::vector<FabricTest> tests;
  std::vector<Coverage> coverage;
};

struct FabricChanges : FabricRecords {
  std::vector<std::string> links_dropped;
  std::vector<SweepRecord> sweeps;
  std::vector<SweepVerdict> verdicts;

  [[nodiscard]] bool empty() const {
    return links.empty() && faults.empty() && tests.empty() && coverage.empty() && links_dropped.empty() &&
           sweeps.empty() && verdicts.empty();
  }
};

struct Snapshot {
  FleetRecord fleet;
  std::vector<NodeRecord> nodes;
  std::vector<Breaker> breakers;  // the open ones
  std::vector<Track> tracks;
  std::vector<Checkpoint> checkpoints;
  std::vector<PackedHealth> health;
  FabricRecords fabric;  // of its tests, those that have not ended; of its faults, also the latest that have
};

// What one event changed. Store all of it in one transaction, and only then carry out the effects.
struct Step {
  std::optional<FleetRecord> fleet;
  std::vector<NodeRecord> nodes;
  std::vector<PackedHealth> health;
  std::vector<Repair> repairs;
  std::vector<Ticket> tickets;
  std::vector<Ticket> judged_tickets;  // changed in a way that no tracker is told of
  std::vector<Outage> outages;
  std::vector<Breaker> breakers;
  std::vector<Track> tracks;
  std::vector<Checkpoint> checkpoints;
  std::vector<Fault> faults;
  std::vector<SavedEvidence> saved_evidence;
  FabricChanges fabric;
  std::vector<HistoryEntry> history;
  std::vector<Effect> effects;

  [[nodiscard]] bool writes() const {
    return fleet || !nodes.empty() || !health.empty() || !repairs.empty() || !tickets.empty() || !breakers.empty() ||
           !tracks.empty() || !checkpoints.empty() || !faults.empty() || !saved_evidence.empty() || !fabric.empty() ||
           !history.empty() || !judged_tickets.empty() || !outages.empty();
  }
};

}  // namespace gpumend
