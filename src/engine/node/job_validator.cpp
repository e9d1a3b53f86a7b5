#include "engine/node/job_validator.h"

#include "engine/node/validation_needs.h"

namespace gpumend {

bool JobValidator::has_passed() {
  const phase::Validating& validation = case_.validation();
  const std::optional<Duration> limit = settings().test_job;
  if (!limit || validation.job_passed) return true;
  // It was not waited for, and the node is now being given to the sweeps, which lifts the cordon that the job needs.
  if (validation.fabric >= FabricValidation::reserve) return true;
  if (job_.call && now_ < job_.call->expires) return false;
  // As with the agent's tests, a false alarm does not wait for the node's work to end.
  if (!status().jobs.empty()) return !incident().burn_in && (!incident().repair || validation.requested);
  if (now_ < job_.next_try || !status().cordoned || !status().reachable) return false;
  const Call call{.id = out_.new_call(), .expires = now_ + *limit + stall_limit};
  job_.call = call;
  if (validation.obstacle.empty()) case_.edit().remind_at = call.expires + policy_.validation.soak;
  request(effect::RunTestJob{name(), call.id});
  return false;
}

ValidationResult JobValidator::take_result(const event::Tested& event) {
  if (!in<phase::Validating>() || !job_.call || job_.call->id != event.call) return {};
  job_.call.reset();
  if (event.outcome == CheckOutcome::fail)
    return ValidationResult::failed("its validation job failed: " + event.detail);

  phase::Validating& validation = case_.validation();
  if (event.outcome != CheckOutcome::pass) {
    const std::string obstacle = "its validation job gave no result: " + event.detail;
    if (std::exchange(validation.obstacle, obstacle).empty()) page_for_obstacle(log_, name(), obstacle);
    job_.next_try = now_ + between_validation_retries;
    return {};
  }
  validation.obstacle.clear();
  validation.job_passed = true;
  validation.soak_until = now_ + policy_.validation.soak;
  log_.write(HistoryKind::validation, "Passed its validation job");
  return {};
}

}  // namespace gpumend
