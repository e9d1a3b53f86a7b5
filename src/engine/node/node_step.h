#pragma once

#include "detect/diagnosis/results.h"
#include "engine/engine.h"
#include "engine/fleet/blockers.h"
#include "engine/node/node_links.h"
#include "policy/authority.h"

// Internal to the engine.
namespace gpumend {

using Reply = tl::expected<void, Refusal>;

template <class... Args>
[[nodiscard]] tl::unexpected<Refusal> refuse(Refusal::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Refusal{kind, fmt::format(format, std::forward<Args>(args)...)});
}

// The actor of whatever no person decided.
constexpr std::string_view self = "gpumend";

// A page that concerns no one node.
inline void page_about_fleet(Step& step, std::string text, Time now) {
  step.history.push_back({.time = now, .kind = HistoryKind::page, .actor = std::string(self), .text = std::move(text)});
}

constexpr std::string_view reported_signature = "reported-fault";

// ": REASON", if one was given.
[[nodiscard]] std::string because(const event::Actor& by);

// Refuses if `expected` is given, and the repair has been answered or is now another action.
[[nodiscard]] Reply check_unanswered(const Repair& repair, std::optional<Action> expected);

// The history's words for a repair that has ended, and for one that needs a person.
[[nodiscard]] std::string ending_of(const Repair& repair);
[[nodiscard]] std::string approval_request(const Repair& repair, const Ruling& ruling, bool again);

// Puts what a technician must know before anything else at the start of the instructions, in place of the last notice.
void put_notice(Ticket& ticket, std::string notice);

// Names a kind of fault on a part, so that the history mentions it once.
template <class Fault>
[[nodiscard]] std::string mention_of(const Fault& fault) {
  return fmt::format("{} {}", fault.signature, describe(fault.component));
}

// One node's part in one step. Call one handler, then `finish`. A handler that refuses has changed nothing.
// Each group of members below has a source file of its own.
class Lifecycle {
 public:
  Lifecycle(Fleet& fleet, Node& node, Step& step, Time now);

  // ---- lifecycle.cpp
  void start();
  // The settings may have changed.
  void reconfigure();
  // Does what the time calls for, and puts the changes into the step.
  void finish();

  // ---- intake.cpp
  Reply enrol(const event::Enrol& event);
  void enrolment_refused();
  void report(const AgentReport& report);

  // ---- inquiry.cpp
  void submitted(const event::Submitted& event);

  // ---- planning.cpp
  void admit();

  // ---- making_room.cpp
  void make_room_for(const NodeName& faulty);

  // ---- cordoning.cpp
  void status(const event::Status& event);
  void written(const event::Written& event);

  // ---- acting.cpp
  void acted(const event::Acted& event);

  // ---- aftercare.cpp
  void power_checked(const event::PowerChecked& event);
  void undone(const event::Undone& event);

  // ---- collecting.cpp
  void collected(const event::Collected& event);

  // ---- neighbours.cpp
  void make_way_for(const NodeName& neighbour);

  // ---- clearing.cpp
  void review_quarantines();

  // ---- requests.cpp
  void requested(RepairRequest request);
  void withdraw(const RepairRequest& given);
  void requests_seen(const std::vector<RepairRequest>& seen);

  // ---- test_job.cpp
  void tested(const event::Tested& event);

  // ---- commands.cpp
  Reply approve(const event::Approve& event);
  Reply reject(const event::Reject& event);
  Reply choose(const event::ChooseRepair& event);
  Reply release(bool force, const event::Actor& by);
  Reply finish_ticket(const event::FinishTicket& event);
  void dismiss_muted(const event::Actor& by);
  void allow_enrolment(const event::Actor& by);

  // ---- service_life.cpp
  void burn_in(const event::Actor& by);
  Reply retire(const event::Actor& by);

  // ---- fabric/proof.cpp
  void fabric_signal(const Signal& signal);
  void fabric_cleared(const Link& link);

 private:
  // ---- lifecycle.cpp
  [[nodiscard]] Incident& incident();
  [[nodiscard]] Repair& repair();
  [[nodiscard]] bool in(Stage stage) const;
  // Out of service, with no action issued yet.
  [[nodiscard]] bool before_acting() const;
  void enter(Stage stage);
  void close();
  void advance();
  void remind();
  void wake_by(Time time);
  void log(HistoryKind kind, std::string text, std::string_view actor = self);
  void log_about(const Component& part, HistoryKind kind, std::string text, std::string_view actor = self);
  void page(std::string text, Topic topic = Topic::page);
  void end_repair(RepairState state, std::string outcome, std::string_view actor = self);
  void save_repair();
  // For an incident that no signal opens.
  [[nodiscard]] Diagnosis fault_named(std::string_view signature, std::string summary) const;

  // ---- intake.cpp
  void new_boot(const std::string& boot);
  void restarted_while_in_service();
  void take_batch(Batch batch);
  void take_history(const Batch& batch);
  void take_signals(const std::vector<Signal>& signals, bool had_fault);
  void apply_mutes();
  std::vector<Signal> set_aside(const Diagnosis& diagnosis);
  bool should_log(const std::string& key, std::optional<Duration> again_after = std::nullopt);
  void note(const Diagnosis& diagnosis);

  // ---- fault_tracking.cpp
  enum class SignalsGone : bool { wiped, withdrawn };  // why any that are no longer there went
  [[nodiscard]] OpenFault opened(Diagnosis fault, std::string boot) const;
  [[nodiscard]] std::vector<OpenFault> faults_in(std::span<const Signal> signals) const;
  void track_faults(SignalsGone why);
  [[nodiscard]] OpenFault* current_fault();
  void keep_current_fault_open();
  void take_faults_of_earlier_boot(const std::string& boot, std::span<const Signal> signals);
  void keep_broken_parts_open(std::span<const Signal> signals);
  void treat_faults_by_restart();
  void treat_faults_by(Action action);
  void treat_faults_by_technician();
  void note_log_read_past_treatment();
  [[nodiscard]] bool ends_with_validation(const OpenFault& fault);
  [[nodiscard]] std::vector<Component> parts_to_validate();
  [[nodiscard]] bool go_on_to_next_fault();
  void take_up(const OpenFault& fault);
  void open_incident_for_faults();
  void dismiss_faults(const std::optional<std::string>& signature, std::string_view actor);
  void dismiss_fault_of_cordon(std::string_view actor);
  void forget_faults_that_do_not_stand();
  bool excuse_outages();

  // ---- own_cordons.cpp
  void expect_unknown_cordon();
  void seek_cordon();
  void take_back_cordon(const NodeStatus& status);
  void reopen_fault(const Signature& signature, const std::optional<PciAddress>& pci);
  void announce_cordon_left_by_observing();
  void watch_while_observing();
  void status_while_observing(const Result<NodeStatus>& status);

  // ---- clones.cpp
  // Whether to believe the report. If so, its boot is now the node's.
  [[nodiscard]] bool recognise(const AgentReport& report);
  [[nodiscard]] bool recognise_current_boot(const AgentReport& report);
  [[nodiscard]] bool recognise_other_boot(const AgentReport& report);
  void follow_boot(const AgentReport& report);
  void found_copy(const std::string& boot, const std::string& machine);
  void dispute(std::string finding);
  void end_dispute(const AgentReport& report);

  // ---- conditions.cpp
  [[nodiscard]] const HealthRecord& health() const;
  [[nodiscard]] HealthRecord& edit_health();
  void pack_health();
  void save_damaged_health();
  void take_health(const HealthReport& report);
  void note_check(const CheckResult& check);
  void take_conditions(const std::vector<CheckResult>& checks);
  void keep_conditions(const std::vector<Signal>& signals);
  void job_refused();

  // ---- parts.cpp
  void take_parts(const std::string& check, const std::vector<Part>& listed);
  void fail_for_lost_gpus(CheckResult& check);
  void judge_speeds(std::vector<CheckResult>& results);
  void accept_parts_as_they_are();
  void keep_expecting_lost_gpus();
  void expect_other_parts();
  [[nodiscard]] std::string absent_parts_caveat();

  // ---- idle_tests.cpp
  void tend_idle_test();
  void end_idle_test();
  void postpone_idle_test();
  void idle_status(const Result<NodeStatus>& status, bool after_results);
  void idle_results(const CheckRun& run);
  void conclude_idle_test(TestRun run);

  // ---- service_life.cpp
  void end_test_run(TestState state, const std::string& outcome);
  void account_for_outage();

  // ---- planning.cpp
  [[nodiscard]] std::optional<Diagnosis> worst_fault() const;
  void review(bool had_fault);
  void no_fault_shows();
  [[nodiscard]] bool outranks_current_fault(const Diagnosis& fault, bool had_fault);
  void open(Diagnosis fault, Stage stage);
  void adopt(const Diagnosis& fault);
  void take_out();
  void revise(const Diagnosis& fault);
  void revise_repair(bool evicts_now);
  void hold_or_plan();
  void plan();
  void propose(Action action);
  [[nodiscard]] Action rung();

  // ---- approval.cpp
  [[nodiscard]] Ruling rule(Action action);
  void apply_ruling(const Ruling& ruling);
  void seek_authority();
  void ask(const Ruling& ruling);
  void reconsider();

  // ---- teaching.cpp
  void note_onset();
  void note_new_fault(bool separate);
  void recall_part();
  [[nodiscard]] const Attempt* last_attempt();
  void conclude_repair(bool cured, std::string outcome);

  // ---- reachability.cpp
  void watch_silence();
  void report_silence();
  void probed(const Result<NodeStatus>& status);
  void reached();

  // ---- inquiry.cpp
  void inquire();
  void postpone_inquiry();
  void close_inquiry_for_now();
  void inquiry_checks(const CheckRun& run);
  void begin_inquiry(Diagnosis fault, std::string doubt);
  [[nodiscard]] std::string_view why_not_check(const event::Submitted& event);
  void ask_about_doubt(std::string_view why);

  // ---- cordoning.cpp
  void poll();
  void look();
  std::uint64_t begin_call(Call::Kind kind);
  [[nodiscard]] std::optional<Call> end_call(std::uint64_t id);
  void scheduler_failed(const std::string& error);
  void take_status(const NodeStatus& status);
  [[nodiscard]] bool adopt_hook_drain();
  [[nodiscard]] bool cordon_is_held();
  void write_cordon();
  void lift_cordon(Call::Kind kind);
  void see_cordon();
  void see_no_cordon();
  void return_to_service();

  // ---- acting.cpp
  void begin_drain();
  void drain();
  void tell_owners();
  void evict();
  void issue();
  void watch_action();
  void note_blocked(const std::string& blocked);
  void restore_signals();
  void rung_failed(std::string why);
  void never_issued(std::string why);

  // ---- aftercare.cpp
  [[nodiscard]] effect::Act current_act();
  void watch_power();
  void undo_preparations();

  // ---- collecting.cpp
  [[nodiscard]] bool evidence_is_saved();
  void agent_collected(std::uint64_t repair);
  void source_ended();

  // ---- neighbours.cpp
  [[nodiscard]] std::vector<NodeName> neighbours_at_stake();
  [[nodiscard]] bool saw_its_neighbours();
  void count_neighbours();
  void cordon_neighbours();
  void cordon_neighbours_anew();
  [[nodiscard]] bool neighbours_are_out();

  // ---- requests.cpp
  [[nodiscard]] std::string why_ignore(const RepairRequest& request, const Signature& asked) const;
  void raise_requests();
  void serve_requests(Action action, bool chosen);
  void end_requests(RequestState state, const std::string& outcome);
  [[nodiscard]] bool requests_have_cleared(Time soak_end);
  [[nodiscard]] std::string doubt_in_detectors();

  // ---- test_job.cpp
  [[nodiscard]] bool test_job_passed();

  // ---- validation.cpp
  void begin_validation(std::string why, std::string_view actor = self);
  void validation_report(const AgentReport& report);
  [[nodiscard]] bool fail_if_still_broken();
  void accept_repair(std::string outcome);
  void ask_for_checks();
  void validation_status();
  void take_progress(const TestProgress& progress);
  void take_checks(CheckRun run);
  [[nodiscard]] bool parts_are_back(const CheckRun& run, const std::vector<CheckResult>& listed_by);
  void fail_for_missing(const std::vector<Component>& missing);
  [[nodiscard]] bool gpus_are_suspect();
  [[nodiscard]] bool must_load_gpus();
  [[nodiscard]] std::string load_caveat();
  [[nodiscard]] bool fail_for_silent_checks(const std::vector<CheckResult>& results);
  void judge_checks(const std::vector<CheckResult>& results);
  [[nodiscard]] std::vector<std::string> obstacles_in(const std::vector<CheckResult>& results);
  void page_for_obstacle(const std::string& obstacle);
  void fault_in_validation(const Diagnosis& fault);
  void validation_failed(std::string why);

  // ---- fabric/proof.cpp
  [[nodiscard]] bool fabric_judges();
  [[nodiscard]] bool needs_sweep();
  [[nodiscard]] bool proven_in_fabric();
  void make_way_for_sweep();
  [[nodiscard]] bool sweep_status();
  void tend_reservation();

  // ---- remote_tickets.cpp
  [[nodiscard]] bool is_script(const std::string& check) const;
  bool note_script(const CheckResult& result);
  [[nodiscard]] bool fails_by_itself(const CheckResult& result) const;
  [[nodiscard]] bool needs_no_visit(const Diagnosis& fault) const;
  [[nodiscard]] bool no_fault_needs_a_visit();
  void address_to_administrator(Ticket& ticket);
  void end_remote_ticket_if_outdated();
  [[nodiscard]] bool needs_other_work(const OpenFault& fault) const;
  [[nodiscard]] bool is_failed_script(const OpenFault& fault) const;
  void rerun_failed_scripts();
  void script_results(const CheckRun& run);

  // ---- ticketing.cpp
  [[nodiscard]] Ticket write_ticket(Ticket ticket);
  void open_ticket();
  void postpone_ticket_for_urgent_fault();
  void mention_faults_that_the_ticket_lacks();
  void end_migration(bool moved);
  void leave_ticket_with_host();
  void end_ticket(TicketState state);
  void drop_ticket(TestState validation);

  // ---- clearing.cpp
  [[nodiscard]] bool machine_is_free();
  [[nodiscard]] std::string ticket_notice(bool free);
  void declare_machine(bool free);
  void announce_notice(const Ticket& ticket);
  void quarantine(Ticket ticket);
  void clear_for_technician();

  // ---- serials.cpp
  // Returns whether the part lacked its serial number, and now has it.
  bool add_serial(Component& part) const;
  void add_serials();
  void add_serial_to_fault();

  Fleet& fleet_;
  Node& whole_;
  NodeRecord& node_;
  Live& live_;
  const Policy& policy_;
  Step& step_;
  Time now_;
  NodeRecord before_;
  std::optional<Time> wake_;
  mutable std::optional<HealthRecord> health_;  // unpacked when it is first wanted
  mutable bool health_damaged_ = false;
  bool health_changed_ = false;
};

}  // namespace gpumend
