#include "sim/world.h"

namespace gpumend::sim {
namespace {

constexpr std::array cures{Action::gpu_reset,   Action::reboot,      Action::reboot,
                           Action::power_cycle, Action::reprovision, Action::ticket};

Signal on(const Machine& machine, Signal signal) {
  signal.component.serial += machine.name.str();
  return signal;
}

CheckResult watched(const Machine& machine) {
  CheckResult result{
      .name = "gpus", .outcome = CheckOutcome::pass, .kind = CheckKind::passive, .covers = {ComponentKind::gpu}};
  if (machine.ailment == nullptr || !machine.silent) return result;
  result.outcome = CheckOutcome::fail;
  result.signals = {on(machine, machine.ailment->signal)};
  return result;
}

}  // namespace

Machine& World::fallible() { return machines_.at(scenario_.nodes[dice_.below(scenario_.nodes.size() - 1)]); }

void World::trouble() {
  if (calm_) return;
  after(dice_.between(1min, 9min), [this] { trouble(); });
  Machine& any = machines_.at(dice_.one_of(scenario_.nodes));
  const std::size_t kind = dice_.below(100);
  if (kind < 35) {
    strike(fallible(), dice_.one_of(ailments()));
  } else if (kind < 40) {
    ++counts_["bursts"];
    const Ailment& shared = dice_.one_of(ailments());
    const bool one_rack = dice_.percent(70);
    for (auto& [name, machine] : machines_) {
      if (name == scenario_.sound || (one_rack && !name.str().starts_with('a'))) continue;
      after(dice_.between(0s, 40s), [this, &shared, victim = &machine] { strike(*victim, shared); });
    }
  } else if (kind < 45) {
    go_down(fallible());
    ++counts_["hung nodes"];
  } else if (kind < 60) {
    log(any, dice_.one_of(noise()));
  } else if (kind < 68) {
    bool& working = dice_.percent(50) ? any.agent_runs : any.log_readable;
    working = false;
    after(dice_.between(1min, 15min), [&working] { working = true; });
  } else if (kind < 73) {
    crash();
  } else {
    whim();
  }
}

void World::strike(Machine& machine, const Ailment& ailment) {
  ++counts_["faults"];
  machine.ailment = &ailment;
  machine.cure = dice_.one_of(cures);
  machine.silent = dice_.percent(25);
  if (machine.silent) return report(machine);
  log(machine, ailment.signal);
}

void World::log(Machine& machine, Signal signal) {
  if (!machine.up) return;
  signal = on(machine, std::move(signal));
  signal.line = signal.last_line = ++machine.position;
  machine.spool.push_back({{std::to_string(machine.boot), machine.position}, {std::move(signal)}});
  report(machine);
}

void World::beat(Machine& machine) {
  after(machine.hurried ? 30s : 1min, [&] { beat(machine); });
  std::vector<Job>& jobs = machine.status.jobs;
  if (!jobs.empty() && (calm_ || dice_.percent(3))) jobs.clear();
  if (jobs.empty() && machine.up && !machine.status.cordoned && mishap(15)) {
    jobs.push_back({.id = std::to_string(++jobs_), .gpus = std::uint64_t{8} << dice_.below(7), .started = now_});
    if (dice_.percent(15)) {
      jobs.back().service = "chat";
      jobs.back().replicas = 1 + dice_.below(2);
    }
  }
  report(machine);
}

void World::report(Machine& machine) {
  if (!machine.up || !machine.agent_runs) return;
  AgentReport sent{.boot = std::to_string(machine.boot), .checks = machine.results, .run = 1};
  sent.health = {static_cast<std::uint64_t>(now_.time_since_epoch().count()), {watched(machine)}, {}, machine.testable};
  if (!machine.log_readable) {
    sent.problem = "unreadable";
  } else {
    sent.caught_up = machine.spool.size() <= 1;
    if (!machine.spool.empty()) sent.batch = machine.spool.front();
  }
  if (mishap(3)) return;
  if (mishap(3)) after(dice_.between(1s, 3min), [this, &machine, sent] { receive(machine, sent); });
  after(mishap(4) ? dice_.between(1s, 90s) : 5ms, [this, &machine, sent = std::move(sent)] { receive(machine, sent); });
}

void World::receive(Machine& machine, const AgentReport& sent) {
  if (!deliver(event::Report{machine.name, sent}) || mishap(3)) return;  // or the answer is lost
  if (!engine_ || sent.boot != std::to_string(machine.boot) || !machine.up) return;
  const AgentOrders orders = engine_->orders(machine.name);
  machine.hurried = orders.heartbeat < given_.heartbeat;
  if (sent.checks && machine.results && sent.checks->task == machine.results->task) machine.results.reset();
  const bool taken = sent.batch && !machine.spool.empty() && machine.spool.front().through == sent.batch->through;
  if (taken) machine.spool.pop_front();
  const bool asked = orders.task && orders.task->id != machine.last_task;
  if (asked) {
    machine.last_task = orders.task->id;
    machine.results = check(machine, *orders.task);
  }
  if (asked || (taken && !machine.spool.empty())) report(machine);
}

CheckRun World::check(const Machine& machine, const Task& task) {
  if (!task.suite.empty()) ++counts_[task.yields ? "tests of idle nodes" : "validations under load"];
  CheckOutcome outcome = machine.ailment != nullptr && dice_.percent(40) ? CheckOutcome::fail : CheckOutcome::pass;
  if (mishap(4)) outcome = CheckOutcome::unknown;
  if (!task.yields) {
    CheckRun run{task.id, {{"health", outcome, ""}, watched(machine)}};
    if (!task.suite.empty()) run.results.push_back({.name = "load", .outcome = outcome, .kind = CheckKind::test});
    return run;
  }
  CheckResult test{.name = "load", .outcome = outcome, .kind = CheckKind::test};
  if (outcome == CheckOutcome::fail && machine.ailment != nullptr)
    test.signals = {on(machine, machine.ailment->signal)};
  return {task.id, {test}, !machine.status.jobs.empty()};
}

// What is not cured shows itself again, at once or after validation has passed.
void World::treat(Machine& machine, Action action) {
  if (action >= machine.cure) machine.ailment = nullptr;
  after(dice_.percent(70) ? dice_.between(1s, 1min) : dice_.between(3min, 20min), [this, &machine] {
    if (machine.ailment != nullptr && !machine.silent) log(machine, machine.ailment->signal);
  });
}

void World::go_down(Machine& machine) {
  machine.up = false;
  machine.status.jobs.clear();
  ++machine.restarts;
  if (machine.name != scenario_.controller_on) return;
  ++counts_["controllers lost with their node"];
  after(dice_.between(0s, 10s), [this] { crash(); });  // before or after an executor's answer
}

void World::restart(Machine& machine, Action cause) {
  go_down(machine);
  const std::uint64_t restart = machine.restarts;
  if (mishap(5)) return;
  after(dice_.between(20s, 3min), [this, &machine, cause, restart] {
    if (machine.restarts != restart) return;
    machine.up = true;
    ++machine.boot;
    machine.position = 0;
    machine.results.reset();
    machine.last_task = 0;
    treat(machine, cause);
    report(machine);
  });
}

}  // namespace gpumend::sim
