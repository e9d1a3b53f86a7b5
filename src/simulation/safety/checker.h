#pragma once

#include <set>

#include "simulation/safety/ledger.h"
#include "simulation/safety/simulation.h"

namespace gpumend::sim {

inline constexpr std::string_view operator_name = "operator";

// Holds the engine to the safety rules. It sees what went in and what came out, as operators and drivers do, and what
// is really so. It keeps its own records, and never calls the engine or its policy code.
class Checker {
 public:
  // Forgotten when the node's incident ends.
  struct IncidentNotes {
    std::uint64_t id = 0;   // 0 while it has none
    std::string signature;  // that operators are shown
    std::string signature_at_last_look;
    std::string reason_at_last_look;  // a person may replace a cordon and lift it between two looks
    Component part;
    bool held_by_another = false;
    bool out = false;
    bool was_cordoned = false;
    bool showed_own_cordon = false;  // which an earlier controller may have written
    bool taken_back = false;         // after a restore or an absence, whatever the budgets then held
    bool makes_room = false;
    bool made_way = false;  // it left service for the work on its host
    bool acted = false;
    bool may_change_machine = false;
    bool overridden = false;
    bool burning_in = false;
    bool retired = false;
    bool ignored = false;   // the store has it as retired, which a restore may undo for a while
    bool released = false;  // by a person, while it was still in service
    bool forced = false;
    bool chosen = false;  // a person asked for its repair, or sweeps did
    bool lifted_by_hand = false;
    bool lifted_by_late_release = false;
    bool evictable = false;  // it has had something worse than a degradation
    bool job_lost = false;
    bool may_enrol = false;
    std::optional<Time> checks_passed;
    std::optional<Time> acting_until;
  };
  struct Watch {
    std::string boot;                                // of the last report that was taken
    std::string machine;                             // that has enrolled
    std::map<std::string, std::uint64_t> positions;  // how far the log of each boot has been
    std::uint64_t health_sequence = 0;
    std::set<std::string> reasons;  // of the cordons that the engine wrote
    std::optional<Time> seen_idle;  // when the last read was answered, if it showed a cordon and no job
    bool restating = false;         // after a restore, until its agent has said all that it knows
    bool had_every_gpu = false;     // as far as the controller knows, and so can miss one
    bool may_lack_gpus = false;     // a person has accepted it with fewer, so another's return makes up for a loss
    bool reported_while_retired = false;
    bool invited = false;      // by a person, to enrol
    std::uint64_t repair = 0;  // the latest
    std::map<std::pair<std::string, Action>, int> tried;
    std::set<std::pair<std::string, Action>> unproven;  // tried perhaps; it may be again once a person has stepped in
    IncidentNotes incident;

    // A cordon that is not known to be anyone's is gpumend's if it had one there, or if a person wants the node
    // repaired.
    [[nodiscard]] bool may_claim_cordon() const {
      return incident.was_cordoned || incident.showed_own_cordon || incident.chosen || incident.burning_in;
    }
    [[nodiscard]] bool owns(const NodeStatus& status) const {
      if (status.hides_cordon || status.reason == drained_by_scheduler) return may_claim_cordon();
      // The scheduler writes that reason only over gpumend's.
      return reasons.contains(status.reason) || status.reason == written_by_scheduler;
    }
  };
  struct Proposed {
    Repair repair;
    std::string boot;
    Time created;
    std::optional<Action> approved;
    bool issued = false;
  };
  struct Order {
    SuspensionKind kind = SuspensionKind::pause;
    std::string scope;
    Time until;  // a window is booked by the controller's calendar, and the others last for a real time
  };

  // What the controller has been told, and has said. A restore takes both back.
  struct Memory {
    std::map<NodeName, Watch> nodes;
    std::map<std::uint64_t, Proposed> repairs;
    std::map<std::uint64_t, Ticket> free_tickets;  // open, and saying that the machine is free to touch
    std::map<std::string, Breaker> breakers;       // the open ones, as operators see them
    std::vector<Order> orders;
    std::map<std::string, Time> mutes;  // when that of each signature ends
    std::map<std::string, Time> checkpoints;
    std::set<std::pair<std::string, Action>> successes;
    std::set<std::uint64_t> links_asked_for;  // faults that a person has dismissed or reported done in the mode observe
  };

  Checker(const Scenario& scenario, const Truth& truth)
      : scenario_(&scenario), truth_(&truth), ledger_(scenario, truth) {}

  // `now` is the real time, and `clock` what the controller takes it to be.
  void set_time(Time now, Time clock);
  // For every event that the engine accepted, and whose step was stored.
  void check(const Event& event, const Step& step);
  void check_refusal(const Event& event, const Refusal& refusal);
  // As a write goes out to the scheduler, a machine or a switch, which may be long after the engine asked for it.
  void check_write(const Effect& write);
  // Whether its agent has yet to state again what the store has lost in a restore.
  [[nodiscard]] bool is_restating(const NodeName& node) const { return memory_.nodes.at(node).restating; }
  // After a restore, only the agent knows what the node logged since the backup. A wipe has now erased that too.
  void note_log_lost(const NodeName& node, Time until);
  // As an agent is given its order.
  void check_local_repair(const NodeName& node);
  void fail(int rule, std::string what);

  // What happens behind the engine's back.
  void note_cordon_lifted(const NodeName& node);
  void note_late_release(const NodeName& node) { memory_.nodes[node].incident.lifted_by_late_release = true; }
  // Until its agent reports again, nobody could tell a new machine from a stranger.
  void note_machine_left(const NodeName& node) { memory_.nodes[node].invited = true; }
  void note_observing(bool observing) { observing_ = observing; }
  [[nodiscard]] const Memory& memory() const { return memory_; }
  void restore(Memory backup);
  [[nodiscard]] Ledger& ledger() { return ledger_; }

  // Whether a repair or a person has opened the way for a new agent.
  [[nodiscard]] bool may_enrol(const NodeName& node) const;
  // Whether it is being restarted, and nothing could have put another machine in its place.
  [[nodiscard]] bool keeps_its_machine(const NodeName& node) const;
  [[nodiscard]] const std::optional<Violation>& violation() const { return violation_; }

 private:
  // ---- checker_notes.cpp
  void note(const event::Report& event, const Step& step);
  void note(const event::Enrol& event, const Step& step);
  void note(const event::Status& event, const Step& step);
  void note(const event::Acted& event, const Step& step);
  void note(const event::Approve& event, const Step& step);
  void note(const event::ChooseRepair& event, const Step& step);
  void note(const event::BurnIn& event, const Step& step);
  void note(const event::Retire& event, const Step& step);
  void note(const event::Release& event, const Step& step);
  void note(const event::FinishTicket& event, const Step& step);
  void note(const event::DismissFabricFault& event, const Step& step);
  void note(const event::AllowEnrolment& event, const Step& step);
  void note(const event::Suspend& event, const Step& step);
  void note(const event::ClockStepped& event, const Step& step);
  void note(const event::Resume& event, const Step& step);
  void note(const event::MuteSignature& event, const Step& step);
  void note(const event::JobCheckpointed& event, const Step& step);
  void note_requests_for_links(const Step& step);
  void note_signals(const NodeName& node, const Batch& batch);
  void note_checks(const NodeName& node, const std::vector<CheckResult>& results, std::optional<Time> sampled);
  void note_choice(const NodeName& node, Action action, const Step& step);
  void note_records(const Step& step);
  void note_incident(const NodeRecord& node);
  void end_incident(const NodeRecord& node);
  void dismiss_shown_fault(const NodeName& node, Time until);
  [[nodiscard]] bool is_heeded(const NodeName& node, const FaultKind& kind) const;

  // ---- checker.cpp: the engine's decisions
  void check_effect(const Effect& effect, const Step& step);
  [[nodiscard]] const NodeStatus* fresh_status(const NodeName& node, int rule);
  void check_cordon(const effect::Cordon& cordon);
  [[nodiscard]] bool owes_faulty(const NodeName& node) const;
  void check_uncordon(const NodeName& node);
  void check_evict(const NodeName& node);
  void check_action(const NodeName& node, std::uint64_t repair, Action action, const Step& step);
  void check_port_change(const effect::ChangePort& change);
  [[nodiscard]] Proposed* issue(const NodeName& device, std::uint64_t repair);
  void check_disruption(const Proposed& proposed, Action action, double gpu_hours);
  [[nodiscard]] bool policy_allows(const Policy& policy, const Proposed& proposed, Action action,
                                   double gpu_hours) const;
  void check_budget(const NodeName& node, std::optional<Budget> Policy::Budgets::* which,
                    const std::function<bool(const IncidentNotes&)>& counts);
  void check_ticket(const Ticket& ticket, Duration noticed_within);
  void check_faults_are_open(const NodeName& node);
  [[nodiscard]] bool covers(const std::string& scope, const NodeName& node) const;
  [[nodiscard]] bool under(SuspensionKind kind, const NodeName& node) const;
  [[nodiscard]] std::optional<SuspensionKind> order_against_repair(const NodeName& node) const;
  [[nodiscard]] std::string rack_of(const NodeName& node) const;

  // ---- checker_writes.cpp: whether those still stand when they are carried out
  void check_interruption(const NodeName& node, const std::vector<NodeName>& disturbed);

  const Scenario* scenario_;
  const Truth* truth_;
  Ledger ledger_;
  const Event* event_ = nullptr;
  Time now_;
  Time clock_;
  Time restored_;
  std::optional<Violation> violation_;
  bool observing_ = false;
  Memory memory_;
};

}  // namespace gpumend::sim
