// The nodes' agents, on a network that loses, delays and repeats what they say.

#include "engine/reports.h"
#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

constexpr Duration between_full_reports = 10min;

// The passive check of one kind of part.
CheckResult watch(const Machine& machine, ComponentKind kind) {
  CheckResult result{
      .name = std::string(name_of(kind)), .outcome = CheckOutcome::pass, .kind = CheckKind::passive, .covers = {kind}};
  std::vector<Part> parts;
  const auto look_at = [&](const FaultKind& fault_kind) {
    if (fault_kind.signal.component.kind != kind) return;
    const InjectedFault* fault = machine.fault(fault_kind);
    const Signal signal = on(machine, fault_kind.signal);
    if (fault == nullptr || !fault->hides_part) parts.push_back({signal.component});
    if (fault == nullptr || fault_kind.sign != Sign::checked) return;
    result.outcome = CheckOutcome::fail;
    result.signals.push_back(signal);
  };
  std::ranges::for_each(fault_kinds(), look_at);
  look_at(lost_gpu());
  result.parts = std::move(parts);
  return result;
}

// As the real agent does, it keeps one batch for each of a few boots, and moves older lines into a later one.
void keep_acknowledged(std::vector<Batch>& kept, const Batch& batch) {
  constexpr std::size_t most = 4;
  if (kept.empty() || kept.back().through.boot != batch.through.boot) kept.push_back({batch.through});
  kept.back().through.position = std::max(kept.back().through.position, batch.through.position);
  for (const Signal& signal : batch.signals) fold(kept.back().signals, signal);
  if (kept.size() <= most) return;
  for (Signal& signal : kept[1].signals) {
    signal.line = signal.last_line = kept[2].through.position;
    fold(kept[2].signals, signal);
  }
  kept.erase(kept.begin() + 1);
}

}  // namespace

std::vector<CheckResult> passive_checks(const Machine& machine) {
  using enum ComponentKind;
  return {watch(machine, gpu), watch(machine, disk), watch(machine, network)};
}

void World::beat(Machine& machine) {
  after(machine.agent.hurried ? 30s : 1min, [&] { beat(machine); });
  run_jobs(machine);
  report(machine);
}

void World::enrol(Machine& machine) {
  if (!engine_) return;
  if (!deliver(event::Enrol{machine.name, machine.log_end(), machine.firmware_id()})) {
    deliver(event::EnrolmentRefused{machine.name, machine.boot_id()});
    return;
  }
  machine.agent.enrolled = true;
  machine.agent.health_changed = now_;
  ++machine.agent.credential;
}

AgentReport World::bare_report(const Machine& machine) const {
  AgentReport report{.boot = machine.boot_id(),
                     .problem = machine.agent.log_readable ? "" : "unreadable",
                     .run = machine.boot,
                     .machine = machine.firmware_id(),
                     .uptime = now_ - machine.booted};
  for (const Batch& each : machine.agent.acknowledged) report.acknowledged.push_back(each.through);
  return report;
}

void World::heartbeat(const Machine& machine) { deliver(event::Report{machine.name, bare_report(machine)}); }

void World::report(Machine& machine) {
  Agent& agent = machine.agent;
  if (!machine.up || !agent.runs) return;
  if (!agent.enrolled) enrol(machine);
  if (!agent.enrolled) return;
  AgentReport sent = bare_report(machine);
  sent.checks = agent.results;
  sent.acted = agent.acted;
  sent.collected = agent.collected;
  if (agent.health_changed || now_ >= agent.health_sent + between_full_reports) {
    agent.health_sent = now_;
    sent.health = {.sequence = static_cast<std::uint64_t>(now_.time_since_epoch().count()),
                   .checks = passive_checks(machine),
                   .has_tests = agent.testable,
                   .collects = true,
                   .keeps_its_gpus = true};
  }
  if (agent.log_readable) {
    sent.caught_up = agent.spool.size() <= 1;
    if (!agent.spool.empty()) sent.batch = agent.spool.front();
  }
  if (mishap(3)) return;
  auto arrive = [this, &machine, sent = std::move(sent), credential = agent.credential, sent_at = now_] {
    receive(machine, sent, credential, sent_at);
  };
  if (mishap(3)) after(dice_.between(1s, 3min), arrive);
  after(mishap(4) ? dice_.between(1s, 90s) : 5ms, std::move(arrive));
}

void World::receive(Machine& machine, const AgentReport& sent, std::uint64_t credential, Time sent_at) {
  Agent& agent = machine.agent;
  if (credential != agent.credential) return;
  const bool of_this_boot = sent.boot == machine.boot_id();
  if (!of_this_boot && machine.up && agent.runs && agent.enrolled) heartbeat(machine);
  if (!deliver(event::Report{machine.name, sent}) || mishap(3)) return;  // or the answer is lost
  // An agent has one report out at a time, and reads no answer to one that it has given up.
  if (!engine_ || !of_this_boot || !machine.up || sent_at < agent.last_answered) return;
  agent.last_answered = sent_at;
  if (const Reception reception = reception_of(*engine_->find(machine.name), sent.boot, sent.acknowledged);
      reception != Reception::taken) {
    if (reception == Reception::forgotten) {
      count("batches stated again");
      agent.spool.insert(agent.spool.begin(), agent.acknowledged.begin(), agent.acknowledged.end());
      agent.acknowledged.clear();
    }
    if (std::exchange(agent.retrying, true)) return;
    return after(5s, [this, &machine] {
      machine.agent.retrying = false;
      report(machine);
    });
  }
  if (sent.health && agent.health_changed < sent_at) agent.health_changed.reset();
  if (sent.checks && agent.results && sent.checks->task == agent.results->task) agent.results.reset();
  if (sent.acted && agent.acted && sent.acted->repair == agent.acted->repair) agent.acted.reset();
  if (sent.collected == agent.collected) agent.collected.reset();
  const bool taken = sent.batch && !agent.spool.empty() && agent.spool.front().through == sent.batch->through;
  if (taken) {
    keep_acknowledged(agent.acknowledged, agent.spool.front());
    agent.spool.pop_front();
  }
  if (obey(machine, engine_->orders(machine.name)) || (taken && !agent.spool.empty())) report(machine);
}

bool World::obey(Machine& machine, const AgentOrders& orders) {
  Agent& agent = machine.agent;
  agent.hurried = orders.heartbeat < given_.heartbeat;
  if (orders.settled) agent.acknowledged.clear();
  if (orders.lacks_health && !agent.health_changed) agent.health_changed = now_;
  if (!orders.task) agent.last_task = 0;
  bool news = false;
  if (orders.task && orders.task->id != agent.last_task) {
    agent.last_task = orders.task->id;
    agent.results = check(machine, *orders.task);
    news = true;
  }
  if (orders.collect && orders.collect != agent.collected && !mishap(10)) {
    agent.collected = orders.collect;
    deliver(event::Collected{machine.name, *orders.collect, "kernel-log", "simulated"});
    news = true;
  }
  if (orders.repair && orders.repair->boot == machine.boot_id() && orders.repair->id != agent.last_repair) {
    agent.last_repair = orders.repair->id;
    repair_locally(machine, *orders.repair);
    news = true;
  }
  return news;
}

void World::repair_locally(Machine& machine, const LocalRepair& order) {
  count(fmt::format("actions: {}", order.action));
  count("actions by agents");
  checker_.check_local_repair(machine.name);
  if (mishap(3)) {
    machine.agent.acted = {order.id, ActionOutcome::not_issued, "simulated"};
    return;
  }
  machine.agent.acted = {order.id, mishap(5) ? ActionOutcome::failed : ActionOutcome::done, "simulated"};
  if (restarts_node(order.action)) return restart(machine, order.action);
  treat(machine, order.action, order.component);
}

CheckRun World::check(const Machine& machine, const Task& task) {
  if (!task.suite.empty()) count(task.yields ? "tests of idle nodes" : "validations under load");
  // A load test now and then provokes a fault of a GPU that would otherwise lie quiet.
  const auto provoked = std::ranges::find_if(machine.faults, [](const InjectedFault& each) {
    return each.kind->sign == Sign::logged && each.kind->signal.component.kind == ComponentKind::gpu;
  });
  const bool fails = provoked != machine.faults.end() && dice_.percent(40);
  CheckOutcome outcome = fails ? CheckOutcome::fail : CheckOutcome::pass;
  if (mishap(4)) outcome = CheckOutcome::unknown;
  CheckResult test{.name = "load", .outcome = outcome, .kind = CheckKind::test};
  if (task.yields) {
    if (outcome == CheckOutcome::fail) test.signals = {on(machine, provoked->kind->signal)};
    return {task.id, {test}, !machine.status.jobs.empty()};
  }
  if (outcome == CheckOutcome::pass) checker_.ledger().passed_checks(machine.name);
  CheckRun run{task.id, passive_checks(machine)};
  run.results.insert(run.results.begin(), {"health", outcome, ""});
  if (!task.suite.empty()) run.results.push_back(test);
  return run;
}

}  // namespace gpumend::sim
