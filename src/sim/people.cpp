// Operators and technicians: slow, sometimes contrary, and with hands of their own on the scheduler.

#include "sim/world.h"

namespace gpumend::sim {
namespace {

event::By person() { return {"operator", "simulated"}; }

constexpr std::array choices{Action::validate,    Action::gpu_reset,   Action::reboot,
                             Action::power_cycle, Action::reprovision, Action::ticket};

}  // namespace

void World::patrol() {
  after(dice_.between(2min, 8min), [this] { patrol(); });
  if (calm_) tidy_up();
  const auto gets_to_it = [&](std::size_t percent) { return calm_ || dice_.percent(percent); };
  for (auto& [name, machine] : machines_) {
    const NodeRecord& node = stored_nodes_.at(name);
    if (!node.quarantines.empty() && gets_to_it(20))
      deliver(event::FinishTicket{node.quarantines.front().id, person()});
    if (!node.incident) continue;
    const Stage stage = node.incident->stage;
    const std::uint64_t repair = node.incident->repair ? node.incident->repair->id : 0;
    const std::uint64_t ticket = node.incident->ticket ? node.incident->ticket->id : 0;
    if (stage == Stage::awaiting_approval && gets_to_it(50)) {
      ++counts_["answers from people"];
      deliver(mishap(15) ? Event(event::Reject{repair, person()}) : Event(event::Approve{repair, person()}));
    } else if (stage == Stage::parked && gets_to_it(40)) {
      deliver(dice_.percent(50) ? Event(event::Release{name, false, person()})
                                : Event(event::ChooseRepair{name, dice_.one_of(choices), person()}));
    } else if (stage == Stage::ticketed && gets_to_it(25)) {
      if (!mishap(25)) restart(machine, Action::ticket);
      deliver(event::FinishTicket{ticket, person()});
    }
  }
  if (!open_breakers_.empty() && (calm_ ? dice_.percent(30) : dice_.percent(8))) {
    deliver(event::CloseBreaker{open_breakers_.begin()->second.scope, person()});
  }
}

// People undo what they did themselves, and see to machines that are off.
void World::tidy_up() {
  for (const Suspension& order : std::vector(stored_fleet_.suspensions)) {
    const std::string scope = order.scope.starts_with("node:") ? order.scope.substr(5) : order.scope;
    deliver(event::Resume{order.kind, scope, person()});
  }
  for (auto& [name, machine] : machines_) {
    if (machine.status.reason == "by hand") machine.status = {};
    if (!machine.up && dice_.percent(30)) restart(machine, Action::ticket);
  }
}

void World::whim() {
  ++counts_["whims of people"];
  Machine& machine = fallible();
  const NodeName& name = machine.name;
  const Duration length = dice_.between(1min, 25min);
  switch (dice_.below(12)) {
    case 0: deliver(event::Suspend{SuspensionKind::exclusion, name.str(), {}, length, person()}); break;
    case 1: deliver(event::Suspend{SuspensionKind::pause, "fleet", {}, length, person()}); break;
    case 2: deliver(event::Suspend{SuspensionKind::maintenance, "rack:A", {}, length, person()}); break;
    case 3: deliver(event::MuteSignature{dice_.one_of(ailments()).signal.signature, length, person()}); break;
    case 4: deliver(event::Release{name, dice_.percent(50), person()}); break;
    case 5: deliver(event::ChooseRepair{name, dice_.one_of(choices), person(), dice_.percent(40)}); break;
    case 6: deliver(event::Configure{std::make_shared<const Settings>(given_), person()}); break;
    case 7: restart(machine, Action::reboot); break;
    case 8: machine.status = {.jobs = machine.status.jobs}; break;
    case 9: counts_["burn-ins"] += deliver(event::BurnIn{{name}, person()}) ? 1U : 0U; break;
    default: machine.status.cordoned = true; machine.status.reason = "by hand";
  }
}

}  // namespace gpumend::sim
