// The last part of validation, where the scheduler has a job for it: the node must run a workload as a user's would.

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr Duration between_tries = 5min;

}  // namespace

bool Lifecycle::test_job_passed() {
  const Validation& validation = incident().validation;
  const std::optional<Duration> limit = fleet_.settings.test_job;
  if (!limit || validation.job_passed) return true;
  if (live_.test_job && now_ < live_.test_job->expires) return false;
  // As with the agent's tests, a false alarm does not wait for the node's work to end.
  if (!live_.status.jobs.empty()) return !incident().burn_in && (!incident().repair || validation.requested);
  if (now_ < live_.next_test_job || !live_.status.cordoned || !live_.status.reachable) return false;
  live_.test_job = Call{.id = ++fleet_.calls, .expires = now_ + *limit + stall_limit};
  if (validation.obstacle.empty()) incident().remind_at = live_.test_job->expires + policy_.validation.soak;
  step_.effects.emplace_back(effect::RunTestJob{node_.name, fleet_.calls});
  return false;
}

void Lifecycle::tested(const event::Tested& event) {
  if (!in(Stage::validating) || !live_.test_job || live_.test_job->id != event.call) return;
  live_.test_job.reset();
  Validation& validation = incident().validation;
  if (event.outcome == CheckOutcome::fail) return validation_failed("its validation job failed: " + event.detail);
  if (event.outcome != CheckOutcome::pass) {
    const std::string obstacle = "its validation job gave no result: " + event.detail;
    if (std::exchange(validation.obstacle, obstacle).empty()) page_for_obstacle(obstacle);
    live_.next_test_job = now_ + between_tries;
    return;
  }
  validation.obstacle.clear();
  validation.job_passed = true;
  validation.soak_until = now_ + policy_.validation.soak;
  log(HistoryKind::validation, "Passed its validation job");
}

}  // namespace gpumend
