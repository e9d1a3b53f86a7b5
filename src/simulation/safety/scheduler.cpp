// A scheduler that fails, hangs, loses its answers, and does a thing while saying that it did not.

#include "simulation/safety/world.h"

namespace gpumend::sim {

NodeStatus World::status_of(const effect::ReadNodeStatus& look) const {
  const auto jobs_of = [&](const Machine& machine) {
    std::vector<Job> jobs = look.with_jobs ? machine.status.jobs : std::vector<Job>();
    for (Job& job : jobs) job.started += clock_error_;
    return jobs;
  };
  const Machine& machine = truth_.machines.at(look.node);
  NodeStatus status = machine.status;
  status.reachable = status.responding = machine.up;
  status.has_only_controller =
      look.with_jobs && look.node == scenario_.controller_on && given_.only_controller.name.empty();
  status.jobs = jobs_of(machine);
  for (const NodeName& name : look.neighbours) {
    const Machine& other = truth_.machines.at(name);
    status.neighbours.push_back({name, other.status.cordoned, jobs_of(other)});
  }
  return status;
}

void World::perform(const effect::ReadNodeStatus& look) {
  if (mishap(4))
    return answer(dice_.between(10ms, given_.scheduler_timeout),
                  event::Status{look.node, look.call, fail("it failed")});
  answer(dice_.between(5ms, 500ms), event::Status{look.node, look.call, status_of(look)});
}

void World::write(const NodeName& node, std::uint64_t call, const std::function<void()>& change) {
  const bool failed = mishap(5);
  if (!failed || dice_.percent(30)) change();
  answer(failed ? dice_.between(10ms, given_.scheduler_timeout) : 10ms,
         event::Written{node, call, failed ? Result<>(fail("it failed")) : Result<>()});
}

void World::perform(const effect::Cordon& cordon) {
  count("cordons");
  write(cordon.node, cordon.call, [&status = truth_.machines.at(cordon.node).status, reason = cordon.reason] {
    status.cordoned = true;
    status.reason = reason;
  });
}

// The command hangs, and its controller gives up or dies. The request arrives all the same, minutes later.
void World::release_late(const effect::Uncordon& uncordon) {
  count("releases that land late");
  Machine& machine = truth_.machines.at(uncordon.node);
  after(dice_.between(1min, 8min), [this, &machine] {
    if (machine.status.cordoned && machine.status.reason != drained_by_hand) checker_.note_late_release(machine.name);
    machine.status = {.jobs = machine.status.jobs};
  });
  if (dice_.percent(70)) after(dice_.between(30s, 3min), [this, &machine] { strike(machine, fault_kinds().front()); });
  if (dice_.percent(50)) return crash();
  answer(given_.scheduler_timeout, event::Written{uncordon.node, uncordon.call, fail("it timed out")});
}

void World::perform(const effect::Uncordon& uncordon) {
  if (mishap(8) && uncordon.node != scenario_.sound) return release_late(uncordon);
  write(uncordon.node, uncordon.call,
        [&status = truth_.machines.at(uncordon.node).status] { status = {.jobs = status.jobs}; });
}

void World::perform(const effect::Evict& evict) {
  count("evictions");
  write(evict.node, evict.call, [this, evict] {
    truth_.machines.at(evict.node).status.jobs.clear();
    for (const NodeName& name : evict.neighbours) truth_.machines.at(name).status.jobs.clear();
  });
}

void World::perform(const effect::Reserve& reserve) {
  if (reserve.on) count("reservations");
  write(reserve.node, reserve.call, [this, reserve] { truth_.machines.at(reserve.node).reserved = reserve.on; });
}

void World::perform(const effect::List&) {
  answer(dice_.between(5ms, 500ms), mishap(4) ? event::Listed{fail("it failed")} : event::Listed{scenario_.nodes});
}

void World::perform(const effect::Notify& notice) {
  if (!notice.ask_to_checkpoint || dice_.percent(50)) return;
  after(dice_.between(10s, 5min),
        [this, job = notice.jobs.front().id] { deliver(event::JobCheckpointed{job, false, "user"}); });
}

void World::perform(const effect::RunTestJob& test) {
  const bool fails = !truth_.machines.at(test.node).faults.empty() && mishap(30);
  const CheckOutcome outcome = fails ? CheckOutcome::fail : CheckOutcome::pass;
  answer(dice_.between(5s, 1min),
         event::Tested{test.node, test.call, mishap(5) ? CheckOutcome::unknown : outcome, "simulated"});
}

}  // namespace gpumend::sim
