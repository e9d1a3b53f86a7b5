#pragma once

#include <deque>
#include <set>

#include "engine/engine.h"
#include "simulation/kernel/agenda.h"
#include "simulation/replay/draws.h"
#include "simulation/replay/ledger.h"
#include "simulation/replay/run.h"

// Internal to a replay.
namespace gpumend::replay {

// A fault, from its first strike until its node is back without it.
struct Trouble {
  std::size_t fault = 0;  // in the trace
  Action cure = Action::none;
  Time since;
  bool cured = false;
  bool showing = false;  // it has struck, and nothing has been done since
  // Each is the turn of its next draw.
  std::uint64_t strikes = 0;
  std::uint64_t repairs = 0;
  std::uint64_t questions = 0;
};

// What the engine was last seen to be doing with a node.
struct Progress {
  std::optional<Stage> stage;
  Time since;

  bool operator==(const Progress&) const = default;
};

struct Machine {
  NodeName name;
  std::uint64_t boot = 1;
  std::uint64_t position = 0;
  bool cordoned = false;
  std::string reason;
  std::optional<Loss> losing;

  bool has_job = true;
  std::uint64_t job = 0;  // changes when one comes or goes, which voids what was planned for the last
  Time checkpointed;      // once; the others follow at even intervals

  std::deque<std::size_t> waiting;  // faults
  std::optional<Trouble> trouble;

  Progress progress;
  std::uint64_t task = 0;
  std::optional<Time> soak_until;
  std::uint64_t asked = 0;   // the repair that a person is thinking about
  std::uint64_t ticket = 0;  // that a technician has

  std::optional<effect::ReadNodeStatus> look;  // not answered yet
  int looks = 0;                               // answered since anything changed
  Time review;                                 // before which, with no change, a look can decide nothing
};

// The nodes, jobs, scheduler and people of one replay. Each group of members has a source file of its own.
class Site {
 public:
  Site(const Catalog& catalog, const Scene& scene, const Candidate& candidate, std::uint64_t seed,
       const Watchers& watchers);
  [[nodiscard]] Result<Outcome> run();

 private:
  // ---- run.cpp: the clock and the controller
  void after(Duration delay, std::function<void()> what);
  void deliver(const Event& event);
  void follow(Machine& machine);
  void account(Machine& machine);
  [[nodiscard]] const Incident* incident_of(const Machine& machine) const;

  // ---- faults.cpp: faults, jobs and agents
  void arrive(std::size_t fault);
  void next_fault(Machine& machine);
  void strike(Machine& machine);
  [[nodiscard]] Signal signal_of(const Trouble& trouble) const;
  void report(Machine& machine, AgentReport report = {});
  void start_job(Machine& machine);
  void plan_job(Machine& machine, Duration delay, void (Site::*what)(Machine&));
  void end_job(Machine& machine);
  [[nodiscard]] Duration unsaved(const Machine& machine) const;
  void validate(Machine& machine, std::uint64_t task);
  void treat(Machine& machine, Action action);
  void come_back(Machine& machine);

  // ---- drivers.cpp: the scheduler, the executors and people
  void perform(const Effect& effect);
  void take_look(Machine& machine, const effect::ReadNodeStatus& look);
  void answer_look(Machine& machine);
  void stir(Machine& machine);
  void stir_all();
  void act(Machine& machine, const effect::Act& act);
  void attend(Machine& machine, const Incident& incident);
  void attend(const Breaker& breaker);
  [[nodiscard]] Action cheapest_cure(const Trouble& trouble) const;

  const Trace& trace_;
  const World& world_;
  const Inventory& fleet_;
  const Candidate& candidate_;
  const Watchers& watchers_;
  Draws draws_;
  Engine engine_;
  Ledger ledger_;
  Outcome outcome_;
  Time now_;
  sim::Agenda agenda_;
  std::map<NodeName, Machine> machines_;  // those that have had a fault
  std::set<NodeName> stalled_;            // with a look unanswered, whose wait another node's news may end
  std::size_t unsettled_ = 0;             // faults
  std::uint64_t last_breaker_ = 0;
  std::vector<double> hours_to_repair_;
};

}  // namespace gpumend::replay
