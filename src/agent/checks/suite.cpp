#include "agent/checks/suite.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

#include "agent/checks/checks.h"
#include "detect/diagnosis/assessment.h"
#include "detect/diagnosis/results.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

// The path is empty only if the site has turned the probe off. A missing probe gives a test that cannot run.
std::string probe_of(const NodeView& node) {
  if (node.settings.probe) return *node.settings.probe;
  std::error_code error;
  const fs::path beside = fs::read_symlink(node.agent, error).parent_path() / "gpumend-probe";
  const fs::path under_root = node.root / beside.relative_path();
  return present(under_root) ? under_root.string() : node.program("gpumend-probe");
}

// Says why this test's program cannot be started, and what to do. It is empty if there is no problem.
std::string problem_with(const NodeView& node, const std::string& test, const std::string& program) {
  const auto found = find_program(program, node.settings.folder);
  if (found) return "";
  if (!node.settings.thresholds.tests.at(test).run.empty())
    return fmt::format("{}. Install it, or correct 'tests.{}' in the agent's configuration", found.error().message,
                       test);
  return fmt::format(
      "{}. The probe comes with the agent's package. To return nodes without load tests, set 'probe: none' in the "
      "agent's configuration",
      found.error().message);
}

std::vector<std::string> storage_of(const NodeView& node) {
  if (node.settings.storage) return *node.settings.storage;
  const fs::path usual = node.root / "var/tmp";
  struct statfs found{};
  const bool on_a_disk =
      ::statfs(usual.c_str(), &found) == 0 && (found.f_type == EXT4_SUPER_MAGIC || found.f_type == XFS_SUPER_MAGIC);
  return on_a_disk ? std::vector<std::string>{usual} : std::vector<std::string>();
}

void add_step(const NodeView& node, const std::string& name, const std::string& suite_name, std::uint64_t round,
              std::vector<TestStep>& steps) {
  const Test& test = node.settings.thresholds.tests.at(name);
  const Suite& suite = node.settings.thresholds.suites.at(suite_name);
  TestStep step{name, suite_name, round, test.run, test.timeout};
  if (test.run.empty()) {
    const std::string probe = probe_of(node);
    const auto folders = name == "storage" ? storage_of(node) : std::vector<std::string>();
    if (probe.empty() || (name == "storage" && folders.empty())) return;
    // Checking takes time too, and so does going through terabytes of memory.
    const Duration own = 5min + 5 * suite.load + std::chrono::round<Duration>(suite.memory * 72s);
    const auto in_seconds = [](Duration time) {
      return fmt::format("{}", std::chrono::duration<double>(time).count());
    };
    step.limit = own + 1min;
    step.command = {probe,
                    "--json",
                    "--seconds=" + in_seconds(suite.load),
                    fmt::format("--memory={}", suite.memory),
                    "--timeout=" + in_seconds(own),
                    name};
    for (const std::string& folder : folders) step.command.push_back("--storage=" + folder);
    // Left to itself, the probe searches as the agent does, and also finds a toolkit on the host.
    if (!node.real() || node.settings.driver_root)
      step.command.push_back("--driver-root=" + node.driver().folder().string());
  }
  steps.push_back(std::move(step));
}

}  // namespace

bool has_tests(const NodeView& node) {
  return !probe_of(node).empty() ||
         std::ranges::any_of(node.settings.thresholds.tests, [](const auto& each) { return !each.second.run.empty(); });
}

std::vector<std::string> test_problems(const NodeView& node) {
  const std::string probe = probe_of(node);
  std::vector<std::string> problems;
  bool site_loads_gpus = false;
  for (const auto& [name, test] : node.settings.thresholds.tests) {
    const auto in_suite = [&test_name = name](const auto& suite) {
      return std::ranges::count(suite.second.tests, test_name) > 0;
    };
    if (std::ranges::none_of(node.settings.thresholds.suites, in_suite) || (test.run.empty() && probe.empty()))
      continue;
    const std::string problem = problem_with(node, name, test.run.empty() ? probe : test.run.front());
    if (!problem.empty() && std::ranges::count(problems, problem) == 0) problems.push_back(problem);
    const bool covers_gpus = test.covers.empty() || std::ranges::count(test.covers, ComponentKind::gpu) > 0;
    site_loads_gpus = site_loads_gpus || (!test.run.empty() && covers_gpus);
  }
  if (!probe.empty() && !site_loads_gpus && has_amd_accelerator(node)) {
    problems.emplace_back(
        "the probe cannot load AMD's GPUs. Add a test that covers 'gpu' to the agent's configuration, or set 'probe: "
        "none' there");
  }
  if (!probe.empty() && !site_loads_gpus && node.driver().lacks_cuda()) {
    problems.emplace_back(
        "NVIDIA's driver is installed without libcuda.so.1, which the probe needs to load the GPUs. Install the "
        "driver's package that has it");
  }
  return problems;
}

Result<std::vector<TestStep>> plan_tests(const NodeView& node, const std::string& suite,
                                         std::optional<ComponentKind> focus, const std::string& found_in) {
  const Thresholds& thresholds = node.settings.thresholds;
  const auto found = thresholds.suites.find(suite);
  if (found == thresholds.suites.end()) {
    std::vector<std::string_view> names;
    names.reserve(thresholds.suites.size());
    for (const auto& [name, each] : thresholds.suites) names.push_back(name);
    return fail("the agent has no suite named '{}'; {}", printable(suite, 60), suggestion(suite, names));
  }
  std::vector<std::string> chosen;
  std::ranges::copy_if(found->second.tests, std::back_inserter(chosen), [&](const std::string& name) {
    const std::vector<ComponentKind>& covers = thresholds.tests.at(name).covers;
    return !focus || covers.empty() || std::ranges::count(covers, *focus) > 0;
  });
  std::vector<TestStep> steps;
  const std::string quick(quick_suite);
  // A speed can be compared with earlier results and with other nodes only if the same suite measured it.
  const auto first = thresholds.suites.find(found_in);
  for (const std::string& name : first != thresholds.suites.end() ? first->second.tests : std::vector<std::string>()) {
    if (found_in != suite || std::ranges::count(chosen, name) == 0) add_step(node, name, found_in, 1, steps);
  }
  for (const std::string& name : focus ? thresholds.suites.at(quick).tests : std::vector<std::string>()) {
    if (std::ranges::count(chosen, name) + std::ranges::count(steps, name, &TestStep::test) == 0)
      add_step(node, name, quick, 1, steps);
  }
  for (std::uint64_t round = 1; round <= found->second.rounds; ++round) {
    for (const std::string& name : chosen) add_step(node, name, suite, round, steps);
  }
  return steps;
}

Sample run_test(const NodeView& node, const TestStep& step, StuckProcesses& stuck_processes,
                const std::stop_token& stop) {
  const CheckSettings settings{.name = step.test, .timeout = step.limit, .run = step.command};
  Inspection inspection(node, settings, stuck_processes, stop);
  Findings& findings = inspection.sample.findings;
  const auto done = inspection.run(step.command);
  if (!done) {
    const std::string advice = problem_with(node, step.test, step.command.front());
    inspection.recorder.problem(advice.empty() ? done.error().message : advice);
  } else if (!done->exit_code) {
    inspection.recorder.problem("it " + done->describe());
  } else if (node.settings.thresholds.tests.at(step.test).by_exit_code) {
    inspection.recorder.understood("a site's test");
    const std::string said = step.test + " " + done->describe();
    if (done->exit_code == 1 || done->exit_code == 2) {
      inspection.recorder.add("site-check-failed", {.name = step.test}, {said}, said);
    } else if (!done->succeeded()) {
      inspection.recorder.problem("it " + done->describe());
    }
  } else if (!inspection.read(done->output)) {
    inspection.recorder.problem("nothing that it printed was understood, and it " + done->describe());
  } else if (std::erase(findings.problems, std::string(no_test_applied)) > 0) {
    findings.sources.clear();
  } else if (!done->succeeded() && findings.signals.empty() && findings.problems.empty() &&
             std::ranges::none_of(findings.sweeps, [](const Sweep& each) {
               return each.result.outcome == SweepOutcome::wrong_results;
             })) {
    inspection.recorder.problem("it " + done->describe());
  }
  return std::move(inspection.sample);
}

CheckResult judge_test(const NodeView& node, const TestStep& step, const Sample& sample) {
  const Findings& findings = sample.findings;
  CheckResult result{.name = step.test,
                     .outcome = findings.sources.empty() ? CheckOutcome::not_applicable : CheckOutcome::pass,
                     .kind = CheckKind::test,
                     .covers = node.settings.thresholds.tests.at(step.test).covers,
                     .suite = step.suite};
  std::vector<std::string> doubts = findings.problems;
  for (const Diagnosis& fault : assess(node.catalog, {&findings, 1}, {}, node.profile()).diagnoses) {
    if (fault.verdict < Verdict::degraded) {
      doubts.push_back(fault.summary);
      continue;
    }
    if (std::exchange(result.outcome, CheckOutcome::fail) != CheckOutcome::fail) result.detail = fault.summary;
    // An exit code does not name a cause, so the current repair's ladder continues.
    if (!node.settings.thresholds.tests.at(step.test).by_exit_code)
      std::ranges::copy(fault.evidence, std::back_inserter(result.signals));
  }
  // A warning must not hide that part of the test could not run.
  if (!doubts.empty() && !blocks(node.catalog, result)) {
    result.outcome = CheckOutcome::unknown;
    result.detail = printable(join(doubts, "; "));
  }
  for (const Reading& each : findings.readings) {
    for (const auto& [name, measure] : {std::pair{"gflops", Measure::multiply_rate},
                                        {"builtin_gflops", Measure::builtin_rate},
                                        {"burn_gflops", Measure::burn_rate},
                                        {"memory_gbytes", Measure::memory_bandwidth},
                                        {"to_device_gbytes", Measure::copy_to_gpu},
                                        {"from_device_gbytes", Measure::copy_from_gpu},
                                        {"peer_gbytes", Measure::copy_to_peers},
                                        {"rdma_gbits", Measure::rdma_bandwidth}}) {
      // A site's tool may measure the same thing another way.
      const bool own = node.settings.thresholds.tests.at(step.test).run.empty();
      if (each.shows(measure)) {
        result.speeds.push_back(
            {each.part, each.model, own ? name : step.test + " " + name, each.value(measure).value_or(0)});
      }
    }
  }
  return result;
}

}  // namespace gpumend
