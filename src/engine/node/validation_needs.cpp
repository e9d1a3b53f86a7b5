#include "engine/node/validation_needs.h"

#include "detect/diagnosis/readiness.h"
#include "detect/diagnosis/results.h"
#include "engine/node/part_checks.h"

namespace gpumend {

std::vector<Component> ValidationNeeds::parts_to_validate() const {
  std::vector<Component> parts{incident().fault.component};
  for (const OpenFault& each : record_.faults) {
    if (faults_.ends_with_validation(each)) parts.push_back(each.diagnosis.component);
  }
  return parts;
}

bool ValidationNeeds::gpus_are_suspect() const {
  return std::ranges::any_of(parts_to_validate(),
                             [&](const Component& each) { return needs_gpu_load(each, health().parts); });
}

bool ValidationNeeds::must_load_gpus() const {
  return health().testable_since && !health().probe_off && !settings().test_job && gpus_are_suspect();
}

std::string ValidationNeeds::load_caveat() const {
  const phase::Validating& validation = *incident().validation();
  if (validation.load_tested || validation.job_passed) return "";
  if (incident().forced() || !policy_.validation.enabled) return ". It was not load-tested";
  if (!health().testable_since || (health().probe_off && validation.under_load))
    return ". It was not load-tested, because its agent has 'probe: none'";
  return validation.under_load ? ". It was not load-tested, because no test applied to it"
                               : ". It was not load-tested, because a job was running";
}

std::vector<std::string> ValidationNeeds::obstacles_in(const std::vector<CheckResult>& results) const {
  const NodeIncident& open = incident();
  const std::vector<Component> suspects = parts_to_validate();
  std::vector<CheckResult> needed;
  std::vector<std::string> obstacles;
  for (const CheckResult& result : results) {
    const auto vouched_for = [&](const Component& each) { return vouches_for(result, each.kind); };
    const bool required =
        result.kind != CheckKind::passive || open.burn_in || std::ranges::any_of(suspects, vouched_for);
    const bool named = std::ranges::count(policy_.validation.checks, result.name) > 0;
    if (result.outcome == CheckOutcome::unknown && (named || (required && !result.observed))) {
      needed.push_back(result);
    } else if (named && (result.observed || result.outcome == CheckOutcome::not_applicable)) {
      obstacles.push_back(fmt::format("the check {} is required, but {}", result.name,
                                      result.observed ? "only observes" : "does not apply to this node"));
    }
  }
  std::ranges::move(describe_unknown(needed), std::back_inserter(obstacles));
  for (const std::string& required : policy_.validation.checks) {
    if (std::ranges::count(results, required, &CheckResult::name) == 0)
      obstacles.push_back(fmt::format("the agent ran no check named {}", required));
  }
  const auto tested = [](const CheckResult& each) {
    return each.kind != CheckKind::passive && !each.observed && each.outcome != CheckOutcome::not_applicable;
  };
  if (open.burn_in && std::ranges::none_of(results, tested)) obstacles.emplace_back("the agent has no test to run");
  if (!obstacles.empty()) return obstacles;
  const bool gpus_required = open.validation()->under_load && must_load_gpus();
  const auto missed = untested_gpus(health().parts, results, open.burn_in || gpus_required);
  if (gpus_required && !was_loaded(results, true)) {
    obstacles.push_back(fmt::format("the fault needs a load test of the GPUs, and no test found one to load: {}",
                                    health().test_problems.empty()
                                        ? "the probe loads NVIDIA's; for others, add a test that covers 'gpu' to the "
                                          "agent's configuration, or set 'probe: none' there"
                                        : join(health().test_problems, "; ")));
  } else if (!missed.empty()) {
    obstacles.push_back(describe_untested(missed));
  }
  return obstacles;
}

void page_for_obstacle(NodeLog& log, const NodeName& node, const std::string& obstacle) {
  log.page(
      fmt::format("Validation cannot finish: {}. It is tried again every {}, or at once by 'gpumend release {}'. "
                  "With --force, that returns the node untested",
                  obstacle, format_duration(between_validation_retries), node.str()));
}

}  // namespace gpumend
