// A scheduler that fails, hangs, loses its answers, and does a thing while saying that it did not.

#include "simulation/safety/world.h"

namespace gpumend::sim {

NodeStatus World::status_of(const effect::ReadNodeStatus& look) const {
  if (!truth_.machines.contains(look.node)) return {.membership = Membership::deleted};  // the new name of a rename
  NodeStatus status = scheduler_.read(look);
  if (status.hides_cordon) return status;
  status.shows_reason = scenario_.shows_reasons;
  if (is_schedulers_reason(status.reason)) status.reason_edit = ReasonEdit::replaced;
  status.reachable = status.responding = truth_.machines.at(look.node).up;
  status.has_only_controller =
      look.with_jobs && look.node == scenario_.controller_on && given_.only_controller.name.empty();
  // The scheduler's clock is as wrong as the controller's.
  for (Job& job : status.jobs) job.started += clock_error_;
  for (NeighbourStatus& neighbour : status.neighbours) {
    for (Job& job : neighbour.jobs) job.started += clock_error_;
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
  write(cordon.node, cordon.call, [&] { scheduler_.apply(cordon); });
}

// The command hangs, and its controller gives up or dies. The request arrives all the same, minutes later.
void World::release_late(const effect::Uncordon& uncordon) {
  count("releases that land late");
  Machine& machine = truth_.machines.at(uncordon.node);
  after(dice_.between(1min, 8min), [this, &machine] {
    if (machine.status.cordoned && machine.status.reason != drained_by_hand) checker_.note_late_release(machine.name);
    machine.status = {.jobs = machine.status.jobs, .lifts_cordons = machine.status.lifts_cordons};
  });
  if (dice_.percent(70)) after(dice_.between(30s, 3min), [this, &machine] { strike(machine, fault_kinds().front()); });
  if (dice_.percent(50)) return crash();
  answer(given_.scheduler_timeout, event::Written{uncordon.node, uncordon.call, fail("it timed out")});
}

void World::perform(const effect::Uncordon& uncordon) {
  if (mishap(8) && uncordon.node != scenario_.sound) return release_late(uncordon);
  write(uncordon.node, uncordon.call, [&] { scheduler_.apply(uncordon); });
}

void World::perform(const effect::Evict& evict) {
  count("evictions");
  write(evict.node, evict.call, [&] { scheduler_.apply(evict); });
}

void World::perform(const effect::Reserve& reserve) {
  if (reserve.on) count("reservations");
  write(reserve.node, reserve.call, [&] { scheduler_.apply(reserve); });
}

void World::perform(const effect::List&) {
  answer(dice_.between(5ms, 500ms),
         mishap(4) ? event::Listed{fail("it failed")} : event::Listed{scheduler_.list(scenario_.nodes)});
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
