#include "agent/checks/suite.h"
#include "support/support.h"

namespace gpumend {
namespace {

Result<HealthSettings> health_settings(const std::string& text) {
  return parse_health_settings({"agent.yaml", text}, "/etc", catalog());
}

std::vector<std::string> planned(const std::string& text, const std::string& suite,
                                 std::optional<ComponentKind> focus = {}) {
  const NodeView node{catalog(), must(health_settings("probe: p\nstorage: [/raid]\n" + text)), "/nowhere"};
  std::vector<std::string> steps;
  for (const TestStep& each : must(plan_tests(node, suite, focus))) steps.push_back(each.test + " " + each.suite);
  return steps;
}

TEST(AgentSettings, NameWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"checks: {gpu: {mode: off}}", "did you mean 'gpus'?"},
      {"checks: {gpus: {mode: quiet}}", "'quiet' is not known"},
      {"checks: {gpus: {units: [a]}}", "units"},
      {"checks: {gpus: {every: 0}}", "at least 100ms"},
      {"checks: {kernel-log: {mode: off}}", "gpumend mute"},
      {"checks: {services: {units: ['a; reboot']}}", "is not a unit's name"},
      {"checks: {filesystems: {paths: [raid]}}", "mount point"},
      {"checks: {mine: {run: []}}", "must start with a program"},
      {"checks: {mine: {run: [x], signature: gpu-notice}}", "no fault of a node"},
      {"limits: {symbol_errors: {more_than: 1}}", "did you mean 'symbol_error'?"},
      {"limits: {temperature_gap: {within: 1h}}", "on a level"},
      {"conditions: {port-dwon: {after: 1s}}", "did you mean 'port-down'?"},
      {"suites: {quick: {tests: [gpu-comput]}}", "did you mean 'gpu-compute'?"},
      {"suites: {quick: {memory: 100%}}", "up to 95%"},
      {"suites: {quick: {rounds: 0}}", "from 1"},
      {"tests: {dcgm: {run: [dcgmi]}}", "in no suite"},
      {"profile: h10", "is not a profile"},
      {"nccl_ib_timeout: 32", "from 1 to 31"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(health_settings(text)), HasSubstr(message)) << text;
}

TEST(AgentSettings, AScriptThatRunsAllTheTimeOnlyObservesUntilToldOtherwise) {
  EXPECT_EQ(must(health_settings("checks: {a: {run: [x]}}")).checks.back().mode, CheckMode::enforce);
  EXPECT_EQ(must(health_settings("checks: {a: {run: [x], every: 1m}}")).checks.back().mode, CheckMode::observe);
  EXPECT_EQ(must(health_settings("checks: {a: {run: [x], every: 1m, mode: enforce}}")).checks.back().mode,
            CheckMode::enforce);
}

TEST(Suites, LoadThePartThatFailedHardAndTheRestLightly) {
  const std::string few =
      "suites: {quick: {tests: [cpu, storage]}, standard: {tests: [cpu, storage], rounds: 2}}\n"
      "tests: {fio: {run: [fio], covers: [disk], suites: [standard]}}";
  EXPECT_THAT(planned(few, "standard", ComponentKind::disk),
              ElementsAre("cpu quick", "storage standard", "fio standard", "storage standard", "fio standard"));
  EXPECT_EQ(planned(few, "standard").size(), 6);
  EXPECT_EQ(planned("", "burn-in").size(), 54);
}

}  // namespace
}  // namespace gpumend
