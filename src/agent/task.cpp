#include "agent/task.h"

#include <algorithm>

#include "agent/checks/checks.h"
#include "agent/hook.h"
#include "detect/diagnosis/results.h"

namespace gpumend {
namespace {

std::optional<std::vector<PciAddress>> pci_addresses(const NodeView& node) {
  std::vector<PciAddress> addresses;
  for (const std::filesystem::path& device : pci_devices(node)) {
    if (const auto address = PciAddress::parse(device.filename().string())) addresses.push_back(*address);
  }
  return addresses.empty() ? std::nullopt : std::optional(addresses);
}

}  // namespace

std::optional<CheckRun> TaskRunner::run(const Task& task, const std::stop_token& stop) {
  CheckRun run{.task = task.id};
  if (task.yields) {
    run = run_yielding(task, stop);
  } else {
    if (task.afresh) watch_->forget(task.keeps_outages ? Watch::Since::repair : Watch::Since::cables);
    // This also waits for a node that is still starting.
    auto passive = watch_->inspect(stop);
    if (!passive) return std::nullopt;
    run.starting = node_->is_starting();
    run.results = run_scripts(stop);
    const bool gpus_hang = std::ranges::any_of(*passive, [](const CheckResult& each) {
      return !each.observed && std::ranges::count(each.signals, "gpu-query-hung", &Signal::signature) > 0;
    });
    if (!task.suite.empty() && !gpus_hang) {
      std::ranges::move(run_tests(task, stop), std::back_inserter(run.results));
      run.starting = node_->is_starting();
      passive = watch_->inspect(stop);  // to see what the load did to the counters
    }
    if (passive) run.results.insert(run.results.begin(), passive->begin(), passive->end());
    run.pci_devices = pci_addresses(*node_);
  }
  return stop.stop_requested() ? std::nullopt : std::optional(std::move(run));
}

CheckRun TaskRunner::run_yielding(const Task& task, const std::stop_token& stop) {
  std::stop_source either;
  const std::stop_callback relay(stop, [&either] { either.request_stop(); });
  const JobStartWatcher right_of_way(folder_, either);
  auto results = run_tests(task, either.get_token());
  if (either.stop_requested()) return {.task = task.id, .gave_way = true};
  return {task.id, std::move(results)};
}

std::vector<CheckResult> TaskRunner::run_scripts(const std::stop_token& stop) {
  std::vector<CheckResult> results;
  for (const CheckSettings& check : node_->settings.checks) {
    if (check.every || stop.stop_requested()) continue;
    const Findings seen = take_sample(*node_, check, stuck_processes_[check.name], stop).findings;
    CheckResult& result = results.emplace_back(
        CheckResult{.name = check.name, .outcome = CheckOutcome::pass, .observed = check.mode == CheckMode::observe});
    if (!seen.problems.empty()) {
      result.outcome = CheckOutcome::unknown;
      result.detail = seen.problems.front();
    } else if (!seen.signals.empty()) {
      result.outcome = CheckOutcome::fail;
      result.detail =
          seen.signals.front().text.substr(std::min(check.name.size() + 1, seen.signals.front().text.size()));
      // A script with no signature does not name a cause, so the controller decides what its failure means.
      if (seen.signals.front().signature == check.signature) result.signals = seen.signals;
    }
  }
  return results;
}

// Every test of a round runs even if one fails, since together they choose the repair.
std::vector<CheckResult> TaskRunner::run_tests(const Task& task, const std::stop_token& stop) {
  const auto steps = plan_tests(*node_, task.suite, task.focus, task.found_in);
  if (!steps) return {{.name = task.suite, .detail = steps.error().message, .kind = CheckKind::test}};
  std::vector<CheckResult> results;
  for (std::size_t i = 0; i < steps->size() && !stop.stop_requested(); ++i) {
    const TestStep& step = (*steps)[i];
    if (i > 0 && step.round != (*steps)[i - 1].round && cannot_pass(results)) break;
    announce(TestProgress{task.id, i + 1, steps->size(), step.test, step.limit});
    CheckResult result = judge_test(*node_, step, run_test(*node_, step, stuck_processes_[step.test], stop));
    const auto earlier = std::ranges::find_if(
        results, [&](const CheckResult& each) { return each.name == step.test && each.suite == step.suite; });
    if (earlier == results.end()) {
      results.push_back(std::move(result));
    } else if (result.outcome != CheckOutcome::pass || earlier->outcome == CheckOutcome::pass) {
      *earlier = std::move(result);
    }
  }
  announce(std::nullopt);
  return results;
}

// Whether more rounds could no longer lead to a pass.
bool TaskRunner::cannot_pass(const std::vector<CheckResult>& results) const {
  return std::ranges::any_of(results, [&](const CheckResult& each) {
    return each.outcome == CheckOutcome::unknown || blocks(node_->catalog, each);
  });
}

void TaskRunner::announce(std::optional<TestProgress> progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = std::move(progress);
}

std::optional<TestProgress> TaskRunner::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

}  // namespace gpumend
