#include "agent/cli/check.h"

#include "agent/checks/once.h"
#include "agent/checks/suite.h"
#include "codec/codec.h"
#include "detect/report/report.h"
#include "terminal/terminal.h"
#include "terminal/verdict.h"

namespace gpumend {
namespace {

Result<NodeView> view(const CheckOptions& options) {
  auto node = view_node(options.root, options.config);
  if (!node) return node;
  if (std::error_code error; !std::filesystem::is_directory(node->root, error))
    return fail("--root: {} is not a folder", options.root);
  if (!options.timeout.empty()) {
    const auto deadline = parse_duration(options.timeout);
    if (!deadline || *deadline == 0s) return fail("--timeout takes a time such as 30s");
    for (CheckSettings& each : node->settings.checks) each.timeout = *deadline;
  }
  if (options.profile.empty()) return node;
  auto profile = load_profile(node->catalog, options.profile);
  if (!profile) return failure(profile);
  node->settings.profile = std::move(*profile);
  return node;
}

Result<std::vector<Sample>> run_suite(const NodeView& node, const std::string& suite) {
  if (suite.empty()) return {};
  const auto steps = plan_tests(node, suite);
  if (!steps) return failure(steps);
  if (steps->empty()) return fail("the suite {} has no test that can run without gpumend-probe", suite);
  std::vector<Sample> samples;
  for (const TestStep& step : *steps) {
    fmt::print(stderr, "Test {} of {}: {}\n", samples.size() + 1, steps->size(), step.test);
    StuckProcesses stuck_processes;
    samples.push_back(run_test(node, step, stuck_processes));
  }
  return samples;
}

// The checks come last, to see what the load did.
Result<std::vector<Sample>> examine(const NodeView& node, const std::string& suite) {
  auto tests = run_suite(node, suite);
  if (!tests) return tests;
  std::vector<Sample> samples = inspect_node(node);
  std::ranges::move(*tests, std::back_inserter(samples));
  return samples;
}

}  // namespace

int check_node(const CheckOptions& options) {
  const auto node = view(options);
  if (!node) return complain(node.error(), exit_usage);
  const auto samples = examine(*node, options.suite);
  if (!samples) return complain(samples.error(), exit_usage);

  const NodeHealth health = judge_node(*node, *samples);
  codec::Json answer = assessment_json(node->catalog, health.assessment);
  std::map<CheckOutcome, std::vector<std::string>> by_outcome;
  for (const auto& [name, outcome] : health.checks) {
    answer["checks"][name] = name_of(outcome);
    by_outcome[outcome].push_back(name);
  }
  fmt::print("{}\n", options.json ? codec::dump(answer, 2) : assessment_text(node->catalog, health.assessment));
  for (const auto& [outcome, names] : by_outcome) {
    if (!options.json) print_wrapped(fmt::format("{:16}", outcome), join(names, ", "));
  }
  return exit_code(health.assessment.verdict);
}

int print_profile(const CheckOptions& options) {
  auto node = view(options);
  if (!node) return complain(node.error(), exit_usage);
  node->settings.profile.reset();
  const auto text =
      examine(*node, options.suite).and_then([&](const auto& seen) { return learn_profile(*node, seen); });
  if (text) fmt::print("{}", *text);
  return text ? 0 : complain(text.error(), exit_usage);
}

}  // namespace gpumend
