// A copy of a node's disk, with the node's name and credential on it, is started on a sound machine.

#include "simulation/safety/world.h"

namespace gpumend::sim {

// A copy can be told from a restart only while the node itself reports, or by its machine's id. So one with no id of
// its own lives only while the node's agent is heard. One with an id also starts while the node is being rebooted.
void World::start_clone(Machine& original, bool during_reboot) {
  if (original.agent.has_clone || (!during_reboot && !(original.up && original.agent.runs && original.agent.enrolled)))
    return;
  count("clones");
  original.agent.has_clone = true;
  const Clone clone{.boot = fmt::format("clone-{}", ++clones_),
                    .machine = during_reboot || dice_.percent(50) ? "another" : "",
                    .started = now_,
                    .stops = now_ + dice_.between(30s, 4min),
                    .original_restarts = original.restarts};
  run_clone(original, clone);
}

void World::run_clone(Machine& original, Clone clone) {
  const bool same_boot = original.restarts == clone.original_restarts;
  const bool heard = original.up && original.agent.runs && original.agent.enrolled;
  // Once a person or a repair may have changed the machine, its id no longer tells.
  const bool id_tells = !clone.machine.empty() && checker_.keeps_its_machine(original.name);
  if (now_ >= clone.stops || !same_boot || (!heard && !id_tells)) {
    original.agent.has_clone = false;
    return;
  }
  if (heard) heartbeat(original);
  Machine sound;
  sound.name = original.name;
  AgentReport sent{.boot = clone.boot,
                   .caught_up = true,
                   .run = 1'000'000 + clones_,
                   .machine = clone.machine,
                   .uptime = now_ - clone.started + 20s};
  if (clone.task) {
    sent.checks = {*clone.task, passive_checks(sound)};
    sent.checks->results.push_back({"health", CheckOutcome::pass, ""});
    sent.checks->results.push_back({.name = "load", .outcome = CheckOutcome::pass, .kind = CheckKind::test});
  }
  if (deliver(event::Report{original.name, std::move(sent)}) && engine_) {
    const std::optional<Task> task = engine_->orders(original.name).task;
    clone.task = task ? std::optional(task->id) : std::nullopt;
  }
  after(3s, [this, &original, clone] { run_clone(original, clone); });
}

}  // namespace gpumend::sim
