// Hardware that fails in several ways at once, and repairs that may or may not cure it.

#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

constexpr std::array cures{Action::gpu_reset,   Action::reboot,      Action::reboot,
                           Action::power_cycle, Action::reprovision, Action::ticket};

}  // namespace

Machine& World::fallible() { return truth_.machines.at(scenario_.nodes[dice_.below(scenario_.nodes.size() - 1)]); }

void World::strike(Machine& machine, const FaultKind& kind) {
  if (calm_) return;
  count("faults");
  if (machine.fault(kind) == nullptr) {
    if (!machine.faults.empty()) count("faults beside another");
    machine.faults.push_back({&kind, std::max(kind.lightest_cure, dice_.one_of(cures)),
                              kind.sign == Sign::absence || (kind.may_hide_part && dice_.percent(40)), now_, now_});
    if (&kind == machine.healed.kind && machine.agent.health_changed)
      machine.faults.back().seems_since = machine.healed.seems_since;
    machine.agent.health_changed = now_;
  }
  if (kind.sign == Sign::logged) {
    log(machine, kind.signal);
    if (kind.faulty && dice_.percent(5)) restart(machine, Action::reboot);  // the kernel panics
    return;
  }
  if (kind.signal.component.kind == ComponentKind::network) {
    // The outage kills the job, and may end by itself.
    if (dice_.percent(50)) machine.status.jobs.clear();
    if (dice_.percent(50)) {
      after(dice_.between(1min, 10min), [this, &machine, &kind] {
        if (const InjectedFault* fault = machine.fault(kind)) machine.healed = *fault;
        std::erase_if(machine.faults, [&](const InjectedFault& each) { return each.kind == &kind; });
        machine.agent.health_changed = now_;
      });
    }
  }
  report(machine);
}

void World::burst() {
  count("bursts");
  const FaultKind& shared = dice_.one_of(fault_kinds());
  const bool one_rack = dice_.percent(70);
  for (auto& [name, machine] : truth_.machines) {
    if (name == scenario_.sound || (one_rack && !name.str().starts_with('a'))) continue;
    after(dice_.between(0s, 40s), [this, &shared, victim = &machine] { strike(*victim, shared); });
  }
}

void World::log(Machine& machine, Signal signal) {
  if (!machine.up) return;
  signal = on(machine, std::move(signal));
  signal.line = signal.last_line = ++machine.position;
  signal.first.wall = signal.last.wall = now_;
  machine.agent.spool.push_back({machine.log_end(), {std::move(signal)}});
  report(machine);
}

void World::run_jobs(Machine& machine) {
  std::vector<Job>& jobs = machine.status.jobs;
  if (!jobs.empty() && (calm_ || dice_.percent(3))) jobs.clear();
  if (!jobs.empty() || !machine.up || !machine.takes_jobs() || !mishap(15)) return;
  jobs.push_back(
      {.id = std::to_string(++jobs_), .gpus = std::uint64_t{8} << dice_.below(7), .started = now_, .owner = "user"});
  if (dice_.percent(15)) {
    jobs.back().service = "chat";
    jobs.back().replicas = 1 + dice_.below(2);
  }
}

// What is not cured shows itself again, at once or after validation has passed. A disk that has left its array, or a
// bad DIMM, can also stay quiet for good.
void World::treat(Machine& machine, Action action, const Component& part) {
  checker_.ledger().acted(machine.name, action, part, now_);
  std::erase_if(machine.faults, [&](const InjectedFault& each) {
    return action >= each.cure && (action != Action::gpu_reset || same_part(part, each.kind->signal.component));
  });
  machine.agent.health_changed = now_;
  for (const InjectedFault& fault : machine.faults) {
    if (fault.kind->sign != Sign::logged || (fault.kind->lightest_cure == Action::ticket && dice_.percent(70)))
      continue;
    after(dice_.percent(70) ? dice_.between(1s, 1min) : dice_.between(3min, 20min),
          [this, &machine, kind = fault.kind] {
            if (machine.fault(*kind) != nullptr) log(machine, kind->signal);
          });
  }
}

void World::go_down(Machine& machine) {
  machine.up = false;
  machine.status.jobs.clear();
  ++machine.restarts;
  if (machine.name != scenario_.controller_on) return;
  count("controllers lost with their node");
  after(dice_.between(0s, 10s), [this] { crash(); });  // before or after an executor's answer
}

void World::restart(Machine& machine, Action cause) {
  for (const NodeName& name : truth_.disturbed_by(machine.name, cause)) {
    Machine& each = truth_.machines.at(name);
    go_down(each);
    if (!mishap(5)) start(each, cause);
  }
}

void World::start(Machine& machine, Action cause) {
  machine.powered = true;
  after(dice_.between(20s, 3min), [this, &machine, cause, restart = machine.restarts] {
    if (machine.restarts != restart || machine.up) return;
    Action done = std::exchange(machine.wipe_armed, false) ? std::max(cause, Action::reprovision) : cause;
    if (std::exchange(machine.moved, false)) done = Action::migrate;
    machine.up = true;
    machine.begin_new_boot();
    machine.booted = now_ - 15s;
    Agent& agent = machine.agent;
    agent.results.reset();
    agent.last_task = 0;
    if (loses_data(done)) {
      ++machine.wipes;
      if (checker_.is_restating(machine.name)) checker_.note_log_lost(machine.name, now_);
      agent.enrolled = false;
      agent.spool.clear();
      agent.acknowledged.clear();
    }
    treat(machine, done);
    if (machine.name != scenario_.sound && mishap(2)) strike(machine, lost_gpu());
    report(machine);
  });
}

}  // namespace gpumend::sim
