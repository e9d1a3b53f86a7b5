#pragma once

#include <deque>
#include <map>

#include "engine/engine.h"
#include "simulation/kernel/agenda.h"
#include "simulation/kernel/model_scheduler.h"
#include "simulation/kernel/model_store.h"
#include "support/support.h"

namespace gpumend {

// The engine in the simulator's model world, without its mishaps: nodes obey, the scheduler answers at once, and the
// test moves the clock.
class Rig : public testing::Test {
 protected:
  struct Machine : sim::ModelNode {
    bool obeys = true;             // an action restarts it
    Action cure = Action::ticket;  // the lightest action that ends `survives`
    bool asked_to_checkpoint = false;
    std::string told;      // the last message to its jobs' owners
    std::string survives;  // lines that follow every action
    std::vector<CheckResult> checks;
    std::optional<HealthReport> health;
    std::vector<CheckResult> tests;  // what a suite gives
    bool answers = true;             // its tasks end at once
    std::vector<Task> tasks;         // as they were given
    bool starting = false;           // its drivers may still be loading
    std::optional<std::vector<PciAddress>> pci_devices;
    std::string log_problem;
    std::string firmware_id;
    std::string installation;
    std::vector<std::string> partitions;
    std::vector<std::string> calls;  // writes and actions
  };

  Rig();

  // Starts the engine from what its steps have stored, as after a crash. Enrols n1 and up the first time.
  void start();
  // The same, from what a real store has.
  void start_from(Snapshot snapshot);
  void enrol(const std::string& node);
  tl::expected<void, Refusal> send(const Event& event);
  void log(const std::string& node, const std::string& lines);
  void heartbeat(const std::string& node, std::optional<Batch> batch = std::nullopt);
  void reboot(const std::string& node);
  void run_job(const std::string& node, std::uint64_t gpus = 8, Duration age = {});
  void pass(Duration time);
  // Racks of `size` nodes, named A, B and so on, from n1 up.
  void rack_up(int racks, int size);
  Placement& placed(const std::string& node);

  // Answers the effects that the rig does not.
  virtual std::optional<Event> answer(const Effect&) { return std::nullopt; }
  virtual void acting(const effect::Act&) {}

  Batch batch_of(const std::string& node, const std::string& lines);
  NodeState state(const std::string& node = "n1");
  std::string waits_for(const std::string& node = "n1");
  std::vector<std::string>& calls(const std::string& node = "n1") { return machines[node].calls; }
  // "reboot succeeded", in order.
  std::vector<std::string> outcomes();
  std::string story(std::optional<HistoryKind> kind = std::nullopt);

  // For changing what the next start finds.
  sim::ModelStore stored;

  Settings settings;
  Time now = Time(std::chrono::sys_days(std::chrono::year(2026) / 3 / 10));
  std::map<std::string, Machine> machines;
  std::map<std::uint64_t, Repair> repairs;
  std::map<std::uint64_t, Ticket> tickets;
  std::map<std::uint64_t, Outage> outages;
  std::map<std::uint64_t, Breaker> breakers;
  std::map<std::uint64_t, FabricFault> fabric_faults;
  std::map<std::uint64_t, FabricTest> fabric_tests;
  std::vector<Fault> faults;
  std::vector<SavedEvidence> saved_evidence;
  std::vector<HistoryEntry> history;
  std::shared_ptr<Inventory> inventory = std::make_shared<Inventory>();
  int fleet_size = 10;
  std::string scheduler_error;
  std::vector<NodeName> scheduled;
  // What becomes of an Act; none if the controller dies first.
  std::optional<ActionOutcome> outcome = ActionOutcome::done;
  const event::Actor alice{"alice", ""};
  std::optional<Engine> engine;

 private:
  std::optional<Event> perform(const Effect& effect);
  std::vector<ListedNode> list();
  std::optional<Event> act(const effect::Act& act);

  sim::ModelScheduler scheduler_{[this](const NodeName& name) -> sim::ModelNode& { return machines[name.str()]; }};
  sim::Agenda agenda_;
};

inline const std::string off_bus = xid(79);
inline const std::string gsp_timeout = xid(119, "x", "9b");

}  // namespace gpumend
