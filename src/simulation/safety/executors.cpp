// Commands and BMCs that fail, are cut short half way, and work while saying that they did not.

#include "simulation/safety/world.h"

namespace gpumend::sim {

void World::perform(const effect::Act& act) {
  count(fmt::format("actions: {}", act.action));
  Machine& machine = truth_.machines.at(act.node);
  const auto say = [&](ActionOutcome outcome, Duration delay) {
    answer(delay, event::Acted{act.node, act.repair, outcome, "simulated"});
  };
  if (mishap(3)) return say(ActionOutcome::not_issued, 10ms);
  if (mishap(4)) return say(ActionOutcome::failed, given_.executors.at(act.action));
  if (given_.executor_kinds.contains(act.action) && mishap(10)) {
    count("actions cut short");
    machine.wipe_armed = act.action == Action::reprovision;
    for (const NodeName& name :
         machine.wipe_armed ? std::vector<NodeName>() : truth_.disturbed_by(act.node, act.action)) {
      go_down(truth_.machines.at(name));
      truth_.machines.at(name).powered = false;
    }
    return say(ActionOutcome::failed, dice_.between(10ms, 20s));
  }
  if (truth_.disturbed_by(act.node, act.action).size() > 1) count("restarts of shared hosts");
  if (restarts_node(act.action)) {
    machine.moved = machine.moved || act.action == Action::migrate;
    restart(machine, act.action);
    if (act.action == Action::reboot && mishap(3)) after(5s, [this, &machine] { start_clone(machine, true); });
  } else {
    treat(machine, act.action, act.component);
  }
  say(mishap(5) ? ActionOutcome::failed : ActionOutcome::done, dice_.between(10ms, 20s));
}

void World::perform(const effect::PowerOn& check) {
  const effect::Act& act = check.act;
  if (mishap(10)) return answer(1s, event::PowerChecked{act.node, act.repair, fail("it failed")});
  const bool was_off = !truth_.machines.at(act.node).powered;
  for (const NodeName& name : truth_.disturbed_by(act.node, Action::power_cycle)) {
    if (Machine& machine = truth_.machines.at(name); !machine.powered) start(machine, Action::power_cycle);
  }
  answer(1s, event::PowerChecked{act.node, act.repair, was_off});
}

void World::perform(const effect::Undo& undo) {
  const bool failed = mishap(10);
  if (!failed) truth_.machines.at(undo.act.node).wipe_armed = false;
  answer(1s, event::Undone{undo.act.node, undo.act.repair, failed ? Result<>(fail("it failed")) : Result<>()});
}

void World::perform(const effect::ReadBmcLog& read) {
  answer(
      dice_.between(1s, 20s),
      event::Collected{read.node, read.repair, "bmc-log",
                       mishap(10) ? Result<std::string>(fail("it failed")) : Result<std::string>("simulated"), true});
}

void World::perform(const effect::Locate& locate) {
  if (locate.on) count("locators lit");
}

}  // namespace gpumend::sim
