// Operators and technicians: slow, sometimes contrary, and with hands of their own on the scheduler.

#include <ranges>

#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

constexpr std::array choices{Action::validate,    Action::gpu_reset,   Action::reboot,
                             Action::power_cycle, Action::reprovision, Action::ticket};

// A copy, since each command changes the store.
template <class Record>
std::vector<Record> listed(const std::map<std::uint64_t, Record>& table) {
  const auto records = std::views::values(table);
  return {records.begin(), records.end()};
}

}  // namespace

void World::patrol() {
  after(dice_.between(2min, 8min), [this] { patrol(); });
  if (calm_) tidy_up();
  const auto gets_to_it = [&](std::size_t percent) { return calm_ || dice_.percent(percent); };
  for (const Repair& repair : listed(store_.repairs)) {
    if (repair.state == RepairState::awaiting_approval && gets_to_it(50)) decide(repair);
  }
  for (const Ticket& ticket : listed(store_.tickets)) {
    if (gets_to_it(25) && engine_ && store_.tickets.contains(ticket.id)) work_on(ticket);
  }
  for (auto& [name, machine] : truth_.machines) {
    const NodeRecord& record = store_.nodes.at(name);
    if (record.membership.absence == Absence::removed) machine.agent.enrolled = false;  // a restore can bring that back
    const bool locked_out = !machine.agent.enrolled || record.identity.disputed;
    if (locked_out && machine.up && !machine.agent.has_clone && gets_to_it(30))
      deliver(event::AllowEnrolment{name, person()});
    const Boxed<NodeIncident>& incident = store_.nodes.at(name).incident;
    if (!incident) continue;
    if (incident->in<phase::Retired>()) {
      if (gets_to_it(10)) deliver(event::BurnIn{{name}, person()});
    } else if (incident->in<phase::Rejected>() && gets_to_it(40)) {
      if (dice_.percent(50)) {
        deliver(event::Release{name, false, person()});
      } else {
        choose_repair(name, false);
      }
    }
  }
  if (!store_.breakers.empty() && dice_.percent(calm_ ? 30 : 8))
    deliver(event::CloseBreaker{store_.breakers.begin()->second.scope, person()});
}

void World::decide(const Repair& repair) {
  count("answers from people");
  if (mishap(15)) {
    deliver(event::Reject{repair.id, person()});
    return;
  }
  deliver(event::Approve{.repair = repair.id,
                         .by = person(),
                         .instead = mishap(5) ? std::optional(dice_.one_of(choices)) : std::nullopt,
                         .expected = repair.action,
                         .acknowledged = {"wipe " + repair.node.str()}});
}

void World::choose_repair(const NodeName& node, bool overrides) {
  event::Acknowledged dangers{"wipe " + node.str()};
  for (const auto& [id, ticket] : store_.tickets) {
    if (ticket.node == node) dangers.ticket = id;
  }
  deliver(event::ChooseRepair{node, dice_.one_of(choices), person(), overrides, dangers});
}

// A technician turns the machine off, and sees to the parts that the ticket names and to no others. Some only say so.
void World::work_on(const Ticket& ticket) {
  const auto found = truth_.machines.find(ticket.node);
  const bool at_the_node =
      found != truth_.machines.end() && ticket.host.value_or(found->second.host) == found->second.host;
  if (at_the_node && !ticket.free_to_touch && !ticket.remote) {
    // The host of a retired guest may never come free, since nothing evicts for its ticket. That is closed unworked.
    if (engine_ && std::ranges::count(engine_->find(ticket.node)->quarantines, ticket.id, &Ticket::id) > 0)
      deliver(event::FinishTicket{ticket.id, person()});
    return;
  }
  const bool works = !mishap(25);
  if (works && (found == truth_.machines.end() || ticket.component.kind == ComponentKind::network))
    mend_cables(ticket.node.str());
  for (const auto& [id, fault] : store_.fabric_faults) {
    if (!works || !fault.ticket || fault.ticket->id != ticket.id) continue;
    for (const std::string& each : fault.switches) mend_cables(each);
  }
  if (works && at_the_node) {
    Machine& machine = found->second;
    std::erase_if(machine.faults,
                  [&](const InjectedFault& each) { return names_part(ticket, each.kind->signal.component); });
    restart(machine, Action::power_cycle);
  }
  if (at_the_node) checker_.ledger().ticket_done(ticket, now_);
  deliver(event::FinishTicket{ticket.id, person()});
}

// People undo what they did themselves, and see to machines that are off.
void World::tidy_up() {
  for (const Suspension& order : engine_ ? engine_->suspensions(clock()) : std::vector<Suspension>()) {
    const std::string scope = order.scope.starts_with("node:") ? order.scope.substr(5) : order.scope;
    deliver(event::Resume{order.kind, scope, person()});
  }
  for (auto& [name, machine] : truth_.machines) {
    if (machine.status.reason == drained_by_hand) lift_cordon(machine);
    // If it was written before gpumend had seen its own cordon, the drain is not known to be gpumend's.
    if (is_schedulers_reason(machine.status.reason) && !store_.nodes.at(name).incident) lift_cordon(machine);
    if (!machine.up && dice_.percent(30)) start(machine, Action::power_cycle);
    withdraw(machine);
    // Whoever put a guest back in service must take it out again, if its neighbour's repair is to go on.
    for (const NodeName& neighbour : truth_.disturbed_by(name, Action::power_cycle)) {
      const Boxed<NodeIncident>& waiting = store_.nodes.at(neighbour).incident;
      if (waiting && waiting->phase_since + 2h < clock() && !store_.nodes.at(name).incident)
        deliver(event::ChooseRepair{name, Action::validate, person()});
    }
    // A restore can bring back requests that were withdrawn.
    for (const RepairRequest& request : std::vector(store_.nodes.at(name).requests)) {
      if (request.standing()) deliver(event::RequestWithdrawn{name, request});
    }
  }
}

// On Slurm, some people mark a node as down instead of draining it.
void World::cordon_by_hand(Machine& machine) {
  NodeStatus& status = machine.status;
  if (!status.cordoned) status.restart_may_lift = scenario_.shows_reasons && dice_.percent(30);
  status.cordoned = true;
  status.reason = drained_by_hand;
}

void World::lift_cordon(Machine& machine) {
  checker_.note_cordon_lifted(machine.name);
  machine.status = {.jobs = machine.status.jobs, .lifts_cordons = machine.status.lifts_cordons};
}

// Something changes just while a write waits its turn.
void World::interfere_with(const Effect& write) {
  const auto look = read_before(write);
  if (calm_ || (look && look->node == scenario_.sound)) return;
  Machine& machine = look ? truth_.machines.at(look->node) : fallible();
  const Duration length = dice_.between(1min, 5min);
  switch (dice_.below(5)) {
    case 0: deliver(event::Suspend{SuspensionKind::pause, "fleet", {}, length, person()}); break;
    case 1: deliver(event::Suspend{SuspensionKind::exclusion, machine.name.str(), {}, length, person()}); break;
    case 2: lift_cordon(machine); break;
    case 3: strike(machine, dice_.one_of(fault_kinds())); break;
    default: cordon_by_hand(machine);
  }
}

void World::interrupt_phase(const NodeName& node) {
  const Boxed<NodeIncident>& incident = store_.nodes.at(node).incident;
  if (calm_ || node == scenario_.sound || !incident) return;
  count("phases interrupted");
  const std::uint64_t repair = incident->repair ? incident->repair->id : 0;
  Machine& machine = truth_.machines.at(node);
  switch (dice_.below(9)) {
    case 0: deliver(event::Retire{node, person()}); break;
    case 1: deliver(event::Release{node, false, person()}); break;
    case 2: deliver(event::Release{node, true, person()}); break;
    case 3: deliver(event::Reject{repair, person()}); break;
    case 4: deliver(event::BurnIn{{node}, person()}); break;
    case 5: choose_repair(node, false); break;
    case 6: restart(machine, Action::reboot); break;
    case 7: strike(machine, dice_.one_of(fault_kinds())); break;
    default: crash();
  }
}

void World::random_command() {
  count("commands of people");
  Machine& machine = fallible();
  const NodeName& name = machine.name;
  const Duration length = dice_.between(1min, 25min);
  if (fabric_ && dice_.percent(15)) {
    if (dice_.percent(60)) {
      deliver(event::TestFabric{{}, person()});
    } else if (!store_.fabric_faults.empty()) {
      const FabricFault fault = store_.fabric_faults.rbegin()->second;
      deliver(event::DismissFabricFault{fault.id, person()});
      // Whoever dismisses it twice is told to enable its port themselves.
      if (fault.dismissed && fault.disabled && fault.link) truth_.cables.at(fault.link->id()).disabled = false;
    }
    return;
  }
  switch (dice_.below(13)) {
    case 0: deliver(event::Suspend{SuspensionKind::exclusion, name.str(), {}, length, person()}); break;
    case 1: deliver(event::Suspend{SuspensionKind::pause, "fleet", {}, length, person()}); break;
    case 2: deliver(event::Suspend{SuspensionKind::maintenance, "rack:A", {}, length, person()}); break;
    case 3: deliver(event::MuteSignature{dice_.one_of(fault_kinds()).signal.signature, length, person()}); break;
    case 4: deliver(event::Release{name, dice_.percent(50), person()}); break;
    case 5: choose_repair(name, dice_.percent(40)); break;
    case 6: deliver(event::Configure{std::make_shared<const Settings>(given_), person()}); break;
    case 7: restart(machine, Action::reboot); break;
    case 8: lift_cordon(machine); break;
    case 9: deliver(event::BurnIn{{name}, person()}); break;
    case 10:
      deliver(dice_.percent(70) ? Event(event::Retire{name, person()}) : Event(event::AllowEnrolment{name, person()}));
      break;
    default: cordon_by_hand(machine);
  }
}

}  // namespace gpumend::sim
