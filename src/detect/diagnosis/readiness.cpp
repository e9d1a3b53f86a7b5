#include "detect/diagnosis/readiness.h"

#include <algorithm>

#include "base/text.h"
#include "detect/diagnosis/results.h"
#include "model/reading.h"

namespace gpumend {
namespace {

// Validation needs a passive check only after a fault of a part that it covers, and a job's fault needs no repair.
bool may_be_needed(const CheckResult& check) {
  return !check.observed && (check.covers.empty() || std::ranges::any_of(check.covers, [](ComponentKind each) {
                               return each != ComponentKind::job;
                             }));
}

std::vector<std::string> gaps_in_test(TestRun run, std::vector<KnownPart> parts) {
  constexpr std::string_view advice =
      "Try it there while the node is idle, with 'sudo gpumend-agent check --config /etc/gpumend/agent.yaml --suite "
      "quick'";
  std::erase_if(run.results, [](const CheckResult& each) { return each.kind != CheckKind::test; });
  std::vector<std::string> gaps;
  for (const SharedCause& each : group_by_cause(run.results, CheckOutcome::unknown))
    gaps.push_back(
        fmt::format("{} could not run in its last test: {}. {}", join(each.names, ", "), each.detail, advice));
  if (!gaps.empty() || run.state == TestState::failed) return gaps;

  std::erase_if(parts, [&](const KnownPart& each) { return each.since > run.started; });
  if (const auto missed = untested_gpus(parts, run.results, false); !missed.empty())
    gaps.push_back(fmt::format("when it was last tested, {}. {}", describe_untested(missed), advice));
  return gaps;
}

}  // namespace

std::vector<SharedCause> group_by_cause(std::span<const CheckResult> results, CheckOutcome outcome) {
  std::vector<SharedCause> groups;
  for (const CheckResult& result : results) {
    if (result.outcome != outcome) continue;
    auto group = std::ranges::find(groups, result.detail, &SharedCause::detail);
    if (group == groups.end()) group = groups.insert(group, {.detail = result.detail});
    if (std::ranges::count(group->names, result.name) == 0) group->names.push_back(result.name);
  }
  return groups;
}

std::vector<std::string> describe_unknown(std::span<const CheckResult> results) {
  std::vector<std::string> sentences;
  for (const SharedCause& each : group_by_cause(results, CheckOutcome::unknown)) {
    sentences.push_back(fmt::format("the {} {} could not run ({})", each.names.size() == 1 ? "check" : "checks",
                                    join(each.names, ", "), each.detail.empty() ? "no reason was given" : each.detail));
  }
  return sentences;
}

bool was_loaded(std::span<const CheckResult> results, bool of_gpus) {
  return std::ranges::any_of(results, [&](const CheckResult& each) {
    const bool ran = each.outcome == CheckOutcome::pass || each.outcome == CheckOutcome::fail;
    return ran && each.kind == CheckKind::test && (!of_gpus || vouches_for(each, ComponentKind::gpu));
  });
}

std::vector<std::string> untested_gpus(std::span<const KnownPart> known, std::span<const CheckResult> results,
                                       bool required) {
  std::vector<Component> measured;
  for (const CheckResult& result : results) {
    for (const Speed& speed : result.speeds) {
      if (speed.component.kind == ComponentKind::gpu) measured.push_back(speed.component);
    }
  }
  std::vector<std::string> missed;
  if (measured.empty() && (!required || was_loaded(results, true))) return missed;
  for (const KnownPart& each : known) {
    const Component& gpu = each.part.component;
    const auto is_it = [&](const Component& other) { return may_be_same(other, gpu); };
    if (gpu.kind == ComponentKind::gpu && !each.missing && each.check != "tests" &&
        std::ranges::none_of(measured, is_it))
      missed.push_back(describe(gpu));
  }
  return missed;
}

std::string describe_untested(const std::vector<std::string>& gpus) {
  return fmt::format(
      "no test loaded {}. CUDA can hide a GPU from the probe, as it does under MIG or "
      "CUDA_VISIBLE_DEVICES",
      join(gpus, ", "));
}

std::vector<std::string> validation_gaps(const HealthRecord& record) {
  std::vector<std::string> gaps = record.test_problems;
  // A test from before the node last became testable says nothing about its state now.
  if (gaps.empty() && record.last_test && record.testable_since && record.last_test->started >= *record.testable_since)
    gaps = gaps_in_test(*record.last_test, record.parts);
  for (const CheckResult& check : record.checks) {
    if (check.outcome != CheckOutcome::unknown || check.detail.empty() || check.starting || !may_be_needed(check))
      continue;
    gaps.push_back(
        fmt::format("the check {0} cannot tell: {1}. Fix that, or set 'checks: {{{0}: {{mode: observe}}}}' "
                    "in the agent's configuration",
                    check.name, check.detail));
  }
  return gaps;
}

}  // namespace gpumend
