#pragma once

#include "simulation/kernel/agenda.h"
#include "simulation/kernel/model_scheduler.h"
#include "simulation/kernel/model_store.h"
#include "simulation/safety/checker.h"
#include "simulation/safety/fabric_model.h"

// Internal to the simulator.
namespace gpumend::sim {

struct Clone {
  std::string boot;
  std::string machine;  // empty if its firmware gives no id
  Time started;
  Time stops;
  std::uint64_t original_restarts = 0;
  std::optional<std::uint64_t> task;  // that it was last given
};

// Each group of members below has a source file of its own.
class World {
 public:
  World(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks);
  [[nodiscard]] Run run();

 private:
  // ---- world.cpp: time and the controller
  // What the controller takes the time to be.
  [[nodiscard]] Time clock() const { return now_ + clock_error_; }
  void after(Duration delay, std::function<void()> what);
  void run_until(Time end, const std::function<bool()>& done);
  // What has not found its way back, or nothing.
  [[nodiscard]] std::optional<NodeName> stranded() const;
  void trouble();
  // Returns whether the controller was up, and accepted it.
  bool deliver(const Event& event);
  // Carries out an effect. A write first waits its turn, and is checked as the controller's workers check it.
  void queue(Effect effect);
  void send(const Effect& effect);
  // Gives the result of an effect to the controller that asked for it, unless that is gone or the answer is lost.
  void answer(Duration delay, Event result);
  void follow_migrations();
  void start_controller();
  void crash();
  void count(const std::string& what) { ++run_.counts[what]; }
  // Things go wrong only in the first part of a run. In the rest, every node must find its way back.
  bool mishap(std::size_t percent) { return !calm_ && dice_.percent(percent); }

  // ---- upsets.cpp
  void step_clock();
  void notice_clock();
  void notice_unmeasured_absence();
  void back_up_and_restore();
  void observe_for_a_while();

  // ---- machines.cpp: faults, jobs and restarts
  Machine& fallible();
  void strike(Machine& machine, const FaultKind& kind);
  void burst();
  void log(Machine& machine, Signal signal);
  void run_jobs(Machine& machine);
  void go_down(Machine& machine);
  void restart(Machine& machine, Action cause);
  void start(Machine& machine, Action cause);
  void treat(Machine& machine, Action action, const Component& part = {});

  // ---- agents.cpp
  void beat(Machine& machine);
  void enrol(Machine& machine);
  [[nodiscard]] AgentReport bare_report(const Machine& machine) const;
  // Agents in a hurry report every second. To save steps these do so only when it matters who was heard last.
  void heartbeat(const Machine& machine);
  void report(Machine& machine);
  void receive(Machine& machine, const AgentReport& sent, std::uint64_t credential, Time sent_at);
  // Returns whether the agent has something new to report.
  bool obey(Machine& machine, const AgentOrders& orders);
  void repair_locally(Machine& machine, const LocalRepair& order);
  [[nodiscard]] CheckRun check(const Machine& machine, const Task& task);

  // ---- clones.cpp
  void start_clone(Machine& original, bool during_reboot);
  void run_clone(Machine& original, Clone clone);

  // ---- scheduler.cpp
  [[nodiscard]] NodeStatus status_of(const effect::ReadNodeStatus& look) const;
  void write(const NodeName& node, std::uint64_t call, const std::function<void()>& change);
  void release_late(const effect::Uncordon& uncordon);
  void perform(const effect::ReadNodeStatus& look);
  void perform(const effect::Cordon& cordon);
  void perform(const effect::Uncordon& uncordon);
  void perform(const effect::Evict& evict);
  void perform(const effect::Reserve& reserve);
  void perform(const effect::List& list);
  void perform(const effect::Notify& notice);
  void perform(const effect::RunTestJob& test);

  // ---- membership.cpp
  void change_membership();
  static void lift_by_program(Machine& machine);
  void leave_scheduler(Machine& machine, Membership membership);
  void replace(Machine& machine);
  void take_name_away(Machine& machine, bool renames);
  void report_places();

  // ---- executors.cpp
  void perform(const effect::Act& act);
  void perform(const effect::PowerOn& check);
  void perform(const effect::Undo& undo);
  void perform(const effect::ReadBmcLog& read);
  void perform(const effect::Locate& locate);

  // ---- network.cpp
  void lay_cables();
  void break_cable();
  void mend_cables(const std::string& device);
  [[nodiscard]] LinkState state_of(const Link& link) const;
  void perform(const effect::SurveyFabric& survey);
  void perform(const effect::FindIdle& find);
  void perform(const effect::StartSweep& sweep);
  void perform(const effect::ChangePort& change);

  // ---- people.cpp
  void patrol();
  void decide(const Repair& repair);
  void choose_repair(const NodeName& node, bool overrides);
  void work_on(const Ticket& ticket);
  void tidy_up();
  void random_command();
  // Something befalls a node just after its incident has moved, so that even a short phase meets every kind of event.
  void interrupt_phase(const NodeName& node);
  void interfere_with(const Effect& write);
  void cordon_by_hand(Machine& machine);
  void lift_cordon(Machine& machine);

  // ---- outsiders.cpp
  void detect();
  void withdraw(Machine& machine);
  void submit();
  void impersonate();

  const Catalog* catalog_;
  const Hooks* hooks_;
  Dice dice_;
  Scenario scenario_;
  Settings given_;  // to the engine
  Truth truth_;
  Checker checker_;
  Run run_;
  Time now_;
  Duration clock_error_{};
  std::optional<Time> unmeasured_since_;  // while the controller is down with its machine
  bool calm_ = false;
  Agenda agenda_;
  ModelScheduler scheduler_{[this](const NodeName& name) -> ModelNode& { return truth_.machines.at(name); }};
  std::optional<FabricModel> fabric_;
  std::uint64_t jobs_ = 0;
  std::uint64_t requests_ = 0;
  std::uint64_t clones_ = 0;
  std::uint64_t steps_ = 0;

  std::optional<Engine> engine_;
  std::uint64_t lives_ = 0;  // of the controller
  ModelStore store_;
};

[[nodiscard]] std::vector<CheckResult> passive_checks(const Machine& machine);

[[nodiscard]] inline event::Actor person() { return {std::string(operator_name), "simulated"}; }

// The signal as this machine would give it, whose parts have serial numbers of their own.
[[nodiscard]] inline Signal on(const Machine& machine, Signal signal) {
  signal.component.serial += machine.name.str();
  return signal;
}

}  // namespace gpumend::sim
