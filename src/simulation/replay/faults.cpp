// What faults do to nodes and their jobs, and what the nodes' agents say of it.

#include "detect/diagnosis/root_cause.h"
#include "model/hours.h"
#include "simulation/replay/site.h"

namespace gpumend::replay {

void Site::arrive(std::size_t fault) {
  const NodeName& name = trace_.faults[fault].node;
  Machine& machine = machines_.try_emplace(name, Machine{name}).first->second;
  machine.waiting.push_back(fault);
  next_fault(machine);
  if (watchers_.fault_arrived) watchers_.fault_arrived();
}

void Site::next_fault(Machine& machine) {
  while (!machine.trouble && !machine.waiting.empty()) {
    const std::size_t index = machine.waiting.front();
    machine.waiting.pop_front();
    const TracedFault& fault = trace_.faults[index];
    if (takes_node_out(first_rung(*fault.signature))) {
      machine.trouble =
          Trouble{index, std::max(fault.at_least, fault.cure.value_or(world_.cure_for(fault.open))), now_};
      return strike(machine);
    }
    // A program's own fault, say. It costs its job, and there is nothing to cure.
    const double along = draws_.share(Draws::Of::checkpoint, index);
    ledger_.interrupt(Loss::faults, std::chrono::floor<Duration>(world_.jobs.checkpoint_every * along));
    --unsettled_;
  }
}

// The node has a job.
void Site::strike(Machine& machine) {
  if (!machine.trouble) return;
  Trouble& trouble = *machine.trouble;
  const std::uint64_t turn = trouble.strikes++;
  const double along = draws_.share(Draws::Of::checkpoint, trouble.fault, turn);
  machine.checkpointed = now_ - std::chrono::floor<Duration>(world_.jobs.checkpoint_every * along);
  trouble.showing = true;
  if (world_.survival && !trace_.faults[trouble.fault].signature->job_lost) {
    plan_job(machine, draws_.wait(world_.survival->lasts, Draws::Of::job, trouble.fault, turn), &Site::end_job);
  } else {
    ledger_.interrupt(turn == 0 ? Loss::faults : Loss::relapses, unsaved(machine));
    end_job(machine);
  }
  account(machine);
  Signal signal = signal_of(trouble);
  signal.line = signal.last_line = ++machine.position;
  report(machine, {.batch = Batch{{std::to_string(machine.boot), machine.position}, {std::move(signal)}}});
  if (candidate_.knows_cures && turn == 0)
    deliver(event::ChooseRepair{
        machine.name, cheapest_cure(trouble), {"oracle", "it knows"}, true, {wipe_phrase(machine.name)}});
}

// All that the engine is told of a fault.
Signal Site::signal_of(const Trouble& trouble) const {
  const Signature& signature = *trace_.faults[trouble.fault].signature;
  return {.signature = signature.name,
          .component = {.kind = signature.component, .name = signature.part},
          .text = fmt::format("fault {} of the trace", trouble.fault + 1)};
}

void Site::report(Machine& machine, AgentReport report) {
  report.boot = std::to_string(machine.boot);
  report.caught_up = true;
  report.run = 1;  // no machine here is ever cloned, so a new boot need not wait to be believed
  deliver(event::Report{machine.name, std::move(report)});
}

void Site::start_job(Machine& machine) {
  if (machine.has_job || machine.cordoned) return;
  machine.has_job = true;
  machine.checkpointed = now_;
  ++machine.job;
  account(machine);
  if (!machine.trouble || machine.trouble->cured) return;
  const Trouble& trouble = *machine.trouble;
  // One that keeps striking at no interval at all would stop the clock.
  const Duration wait = draws_.wait(world_.relapse, Draws::Of::relapse, trouble.fault, trouble.strikes);
  plan_job(machine, trouble.showing ? std::max<Duration>(wait, 1min) : wait, &Site::strike);
}

void Site::plan_job(Machine& machine, Duration delay, void (Site::*what)(Machine&)) {
  after(delay, [this, &machine, job = machine.job, what] {
    if (machine.job == job) (this->*what)(machine);
  });
}

void Site::end_job(Machine& machine) {
  machine.has_job = false;
  ++machine.job;
  follow(machine);
  stir(machine);
  // The scheduler fills the node again, unless a cordon comes first.
  plan_job(machine, 1ms, &Site::start_job);
}

Duration Site::unsaved(const Machine& machine) const {
  const Duration every = world_.jobs.checkpoint_every;
  return every == Duration{} ? every : (now_ - machine.checkpointed) % every;
}

void Site::validate(Machine& machine, std::uint64_t task) {
  if (!machine.trouble) return;
  const Trouble& trouble = *machine.trouble;
  CheckRun run{task, {{.name = "validation", .outcome = CheckOutcome::pass, .kind = CheckKind::test}}};
  for (const std::string& name : engine_.policy_of(machine.name).validation.checks)
    run.results.push_back({name, CheckOutcome::pass});
  if (!trouble.cured && draws_.share(Draws::Of::catching, trouble.fault, trouble.repairs) < world_.validation_catches) {
    run.results.front().outcome = CheckOutcome::fail;
    run.results.front().signals = {signal_of(trouble)};
  }
  machine.soak_until.reset();
  report(machine, {.checks = std::move(run)});
}

void Site::treat(Machine& machine, Action action) {
  if (!machine.trouble) return;
  Trouble& trouble = *machine.trouble;
  Each<Measure>& measures = outcome_.measures;
  ++measures[action == Action::ticket ? Measure::tickets : Measure::repairs];
  const auto lightest = world_.takes.lower_bound(trouble.cure)->first;
  if (action < trouble.cure) ++measures[Measure::failed_repairs];
  if (action > lightest) ++measures[Measure::needless_repairs];
  if (loses_data(action)) {
    ++measures[Measure::data_losing_repairs];
    ledger_.wipe();
  }
  ++trouble.repairs;
  trouble.cured = trouble.cured || action >= trouble.cure;
  trouble.showing = false;
  if (action < Action::reboot) return;
  ++machine.boot;
  machine.position = 0;
  report(machine);
}

void Site::come_back(Machine& machine) {
  machine.cordoned = false;
  machine.reason.clear();
  if (machine.trouble && machine.trouble->cured) {
    hours_to_repair_.push_back(hours(now_ - machine.trouble->since));
    machine.trouble.reset();
    --unsettled_;
  }
  if (machine.trouble && !machine.has_job) machine.trouble->showing = false;
  start_job(machine);
  account(machine);
}

}  // namespace gpumend::replay
