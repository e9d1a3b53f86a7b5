// A scheduler that acts by itself: it lifts cordons, writes over reasons, powers nodes down and deletes them. And
// people who remove nodes and rename them.

#include "engine/cordon_reason.h"
#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

enum class Change : std::uint8_t { overwrite_reason, lift_cordon, power_down, delete_node, remove, rename };

// Each is as likely as its share of this list.
constexpr std::array changes{
    Change::overwrite_reason, Change::overwrite_reason, Change::lift_cordon, Change::lift_cordon, Change::power_down,
    Change::power_down,       Change::delete_node,      Change::delete_node, Change::remove,      Change::rename};

}  // namespace

void World::change_membership() {
  Machine* chosen = &fallible();
  for (auto& [name, machine] : truth_.machines) {
    if (machine.status.cordoned && name != scenario_.sound && dice_.percent(50)) chosen = &machine;
  }
  Machine& machine = *chosen;
  const bool has_own_cordon = machine.status.cordoned && CordonReason::parse(machine.status.reason);
  const Change change = dice_.one_of(changes);
  if (change == Change::overwrite_reason && has_own_cordon && scenario_.shows_reasons) {
    count("reasons written over");
    machine.status.reason = written_by_scheduler;
  } else if (change == Change::overwrite_reason && !machine.status.cordoned && !machine.faults.empty() &&
             scenario_.shows_reasons) {
    count("cordons by the scheduler itself");
    machine.status.cordoned = true;
    machine.status.reason = drained_by_scheduler;
  } else if (change <= Change::lift_cordon && has_own_cordon) {
    count("cordons lifted by programs");
    lift_by_program(machine);
  } else if (change == Change::power_down || change == Change::delete_node) {
    leave_scheduler(machine, change == Change::power_down ? Membership::powered_down : Membership::deleted);
  } else if (change == Change::remove || change == Change::rename) {
    // A node is removed only once its agent is silent.
    const bool renames = change == Change::rename;
    machine.agent.runs = renames;
    after(3min, [this, &machine, renames] {
      take_name_away(machine, renames);
      machine.agent.runs = true;
    });
  }
}

void World::lift_by_program(Machine& machine) {
  machine.status = {.jobs = machine.status.jobs, .lifts_cordons = "a program"};
}

void World::leave_scheduler(Machine& machine, Membership membership) {
  const bool shares_host = machine.host != machine.name;
  if (!given_.lists_nodes || machine.membership != Membership::present || machine.name == scenario_.controller_on ||
      machine.agent.has_clone || shares_host || machine.reserved)
    return;
  count(membership == Membership::deleted ? "nodes deleted" : "nodes powered down");
  machine.membership = membership;
  machine.hidden = membership == Membership::powered_down && scenario_.shows_reasons && dice_.percent(30);
  if (machine.hidden) count("nodes hidden while powered down");
  checker_.note_machine_left(machine.name);
  go_down(machine);
  if (machine.status.reason != drained_by_hand && (membership == Membership::deleted || dice_.percent(50)))
    lift_by_program(machine);
  if (membership == Membership::deleted) report_places();

  after(dice_.between(1min, 20min), [this, &machine, membership] {
    if (membership == Membership::deleted) ++machine.records;
    if (membership == Membership::deleted && !machine.up && dice_.percent(50)) replace(machine);
    machine.membership = Membership::present;
    machine.hidden = false;
    report_places();
    start(machine, Action::power_cycle);
  });
}

// Nothing of the old machine is left but its name.
void World::replace(Machine& machine) {
  count("machines replaced");
  go_down(machine);
  ++machine.generation;
  machine.faults.clear();
  machine.wipe_armed = machine.moved = true;
  ++machine.agent.credential;
}

// The person thinks better of it at once, and the patrol lets the agent enrol under its old name again.
void World::take_name_away(Machine& machine, bool renames) {
  if (!engine_ || calm_ || machine.host != machine.name || machine.agent.has_clone) return;
  if (renames && !store_.nodes.at(machine.name).faults.empty()) return;
  const NodeName other = NodeName::parse(unused_name).value();
  if (!deliver(renames ? Event(event::Rename{machine.name, other, person()}) : event::Remove{machine.name, person()}))
    return;
  count(renames ? "nodes renamed" : "nodes removed");
  machine.agent.enrolled = false;
  ++machine.agent.credential;
}

void World::report_places() {
  if (!given_.reads_labels) return;
  after(dice_.between(10ms, 20s), [this] {
    Inventory places = *given_.inventory;
    for (const auto& [name, machine] : truth_.machines) {
      if (machine.membership == Membership::deleted) places.erase(name);
    }
    deliver(event::Placed{std::move(places)});
  });
}

}  // namespace gpumend::sim
