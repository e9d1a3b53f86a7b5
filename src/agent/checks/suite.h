#pragma once

#include "agent/checks/inspection.h"

// Tests that load the node: the probe's, and a site's own.
namespace gpumend {

struct TestStep {
  std::string test;
  std::string suite;  // the suite whose load and memory it uses
  std::uint64_t round = 1;
  std::vector<std::string> command;
  Duration limit{};
};

[[nodiscard]] bool has_tests(const NodeView& node);

// What would keep a test from running, as far as can be told without running it, and how to fix that.
[[nodiscard]] std::vector<std::string> test_problems(const NodeView& node);

// With a `focus`, only the tests that cover that kind of part use the suite's load. The others use the quick suite's.
[[nodiscard]] Result<std::vector<TestStep>> plan_tests(const NodeView& node, const std::string& suite,
                                                       std::optional<ComponentKind> focus = {},
                                                       const std::string& found_in = "");

[[nodiscard]] Sample run_test(const NodeView& node, const TestStep& step, StuckProcesses& stuck_processes,
                              const std::stop_token& stop = {});

// Each GPU is judged against the profile and its siblings. The speeds are for the controller, which knows the fleet.
[[nodiscard]] CheckResult judge_test(const NodeView& node, const TestStep& step, const Sample& sample);

}  // namespace gpumend
