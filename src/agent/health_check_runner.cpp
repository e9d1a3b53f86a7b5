#include "agent/health_check_runner.h"

#include <algorithm>
#include <random>

#include "agent/checks/checks.h"
#include "agent/state.h"
#include "detect/diagnosis/results.h"
#include "detect/diagnosis/root_cause.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// Results are sent again this often, so that a muted fault is acted on once its mute has ended.
constexpr Duration between_repeats = 10min;
constexpr Duration until_first_results = 500ms;
constexpr Duration between_failed_writes = 5s;
// A controller that has just started must not get the whole fleet's health at once.
constexpr Duration spread_of_repeats = 1min;

}  // namespace

HealthCheckRunner::HealthCheckRunner(const std::shared_ptr<const NodeView>& node, const std::filesystem::path& folder,
                                     const std::string& boot)
    : node_(node),
      folder_(folder),
      boot_(boot),
      watch_(node, load_trends(folder, boot)),
      runner_(*node, watch_, folder) {}

Instant HealthCheckRunner::next_wake() const { return results_ ? refresh_at_ : steady_clock() + until_first_results; }

void HealthCheckRunner::advance(const std::string& boot, const std::vector<Signal>& unacknowledged,
                                const NodeVerdict& controllers, FoundFaults& faults) {
  if (std::exchange(boot_, boot) != boot) {
    running_.cancel();
    watch_.forget(Watch::Since::boot);
    results_.reset();
    acknowledged_signals_.clear();
    sent_.signals.clear();
    task_results_.reset();
    cached_.reset();
  }
  // A task's results are taken before the checks' news, so that no report pairs them with older health.
  if (auto ended = running_.take()) {
    task_results_ = std::move(*ended);
    if (!task_results_) task_.reset();
  }
  take_news(faults);
  if (steady_clock() >= repeat_at_) {
    repeat_at_ = steady_clock() + between_repeats;
    resend_results();
  }
  if (steady_clock() >= look_for_tests_at_) {
    if (auto problems = test_problems(*node_); problems != test_problems_) {
      test_problems_ = std::move(problems);
      resend_results();
    }
    // Whoever installs what was missing wants to see soon that it worked.
    look_for_tests_at_ = steady_clock() + (test_problems_.empty() ? Duration(1min) : Duration(10s));
  }
  // Until the checks have run, the verdict that the agent's last run left is the better one.
  if (!results_ && unacknowledged.empty()) return;
  CachedVerdict verdict = conclude(unacknowledged, controllers, faults);
  if (verdict == cached_ && steady_clock() < refresh_at_) return;
  const auto written = disk_.run([folder = folder_, boot, verdict] { return write_verdict(folder, boot, verdict); });
  if (!written && verdict != cached_) log_warning(written.error().message + "; the hook has no verdict");
  cached_ = std::move(verdict);
  refresh_at_ = steady_clock() + (written ? verdict_refresh : between_failed_writes);
}

void HealthCheckRunner::take_news(FoundFaults& faults) {
  Watch::News news = watch_.news();
  // A failure here is not logged, since `Session` logs its own. Without the file, a restart loses only rates and
  // durations.
  if (news.states) {
    std::ignore = disk_.run([folder = folder_, boot = boot_, states = std::move(*news.states)] {
      return save_trends(folder, boot, states);
    });
  }
  if (!news.results) return;
  for (std::size_t i = 0; i < news.results->size(); ++i) {
    const CheckResult& now = (*news.results)[i];
    const CheckOutcome was = results_ ? (*results_)[i].outcome : CheckOutcome::pass;
    if (!now.detail.empty() && now.outcome != was && now.outcome != CheckOutcome::not_applicable)
      log_info(fmt::format("the check {} gives {}: {}", now.name, now.outcome, now.detail));
  }
  faults.see(node_->catalog, *news.results);
  results_ = std::move(news.results);
  ++version_;
}

// Once the controller knows of a fault, its verdict wins, because it knows of mutes, budgets, breakers and overrides.
CachedVerdict HealthCheckRunner::conclude(const std::vector<Signal>& unacknowledged, const NodeVerdict& controllers,
                                          const FoundFaults& kept) const {
  std::vector<CheckResult> results = results_.value_or(std::vector<CheckResult>());
  kept.restate(results);
  const std::vector<Signal> found = heeded_signals(results);
  std::vector<Signal> fresh = unacknowledged;
  std::ranges::copy_if(found, std::back_inserter(fresh), [&](const Signal& signal) {
    return std::ranges::none_of(acknowledged_signals_, [&](const Signal& each) { return same_kind(each, signal); });
  });
  CachedVerdict cached{controllers};
  const bool held = controllers.standing == Standing::leaving || controllers.standing == Standing::cordoned;
  if (const auto faults = find_root_causes(node_->catalog, fresh);
      !faults.empty() && faults.front().verdict >= Verdict::degraded &&
      (!held || faults.front().verdict > controllers.verdict)) {
    const bool acts = controllers.standing != Standing::observed && controllers.standing != Standing::cordoned;
    return {{acts ? Standing::leaving : controllers.standing, faults.front().verdict, faults.front().summary}, acts};
  }
  if (const auto faults = find_root_causes(node_->catalog, found);
      !faults.empty() && !held && faults.front().verdict > controllers.verdict) {
    cached.verdict = {controllers.standing, faults.front().verdict, faults.front().summary};
  }
  return cached;
}

bool HealthCheckRunner::has_news() const { return (results_ && version_ != acknowledged_version_) || task_results_; }

void HealthCheckRunner::add_to(AgentReport& report, const ReportSections& sections, const FoundFaults& faults) {
  sent_ = {};
  if (results_ && version_ != acknowledged_version_ && sections.includes(ReportSections::Section::health)) {
    const auto since_boot = std::chrono::floor<Duration>(steady_clock().time_since_epoch());
    report.health = {.sequence = static_cast<std::uint64_t>(since_boot.count()),
                     .checks = *results_,
                     .parts = host_parts(*node_),
                     .has_tests = has_tests(*node_),
                     .collects = true,
                     .probe_off = node_->settings.probe == "",
                     .keeps_its_gpus = must_keep_its_gpus(node_->profile()),
                     .test_problems = test_problems_};
    sent_.version = version_;
    faults.restate(report.health->checks);
    sent_.signals = heeded_signals(report.health->checks);
    sent_.restated = report.health->checks != *results_;
  }
  if (task_results_ && sections.includes(ReportSections::Section::results)) {
    report.checks = task_results_;
    sent_.task = task_results_->task;
  }
  report.progress = runner_.progress();
  // A refused job is reported only after the fault for which it was refused.
  refusal_is_stuck_ = refusal_is_stuck_ && !forget_refusal(folder_);
  sent_.refusal = report.caught_up && sections.whole() && results_ && !refusal_is_stuck_ && refusal_noted(folder_);
  report.job_refused = sent_.refusal;
}

void HealthCheckRunner::apply_orders(const AgentOrders& orders, FoundFaults& faults) {
  if (sent_.version) {
    acknowledged_version_ = *sent_.version;
    acknowledged_signals_ = std::move(sent_.signals);
    faults.acknowledge(node_->catalog, acknowledged_signals_);
    if (sent_.restated) resend_results();
  }
  const bool repaired = orders.task && orders.task->afresh && !orders.task->keeps_outages;
  // A controller that was restored from a backup reports as settled the faults that it has lost.
  if (!repaired && faults.acknowledged_by && faults.acknowledged_by != orders.controller_started) {
    faults.send_again();
    resend_results();
  }
  // In both cases the faults have been dealt with, and must not be sent again.
  if (orders.settled || repaired) faults.unsettled.clear();
  faults.acknowledged_by = faults.unsettled.empty() ? std::nullopt : orders.controller_started;
  if (task_results_ && sent_.task == task_results_->task) task_results_.reset();
  if (sent_.refusal) refusal_is_stuck_ = !forget_refusal(folder_);
  sent_ = {};
  if (orders.lacks_health && results_) {
    // The controller's record may come from a backup. Sending is urgent if either side thinks that something is wrong.
    std::random_device random;
    const Duration delay(std::uniform_int_distribution<Duration::rep>(0, spread_of_repeats.count())(random));
    const bool urgent = !orders.settled || std::ranges::count(*results_, CheckOutcome::fail, &CheckResult::outcome) > 0;
    repeat_at_ = std::min(repeat_at_, steady_clock() + (urgent ? Duration{} : delay));
  }

  watch_.spare_gpus(orders.spare_gpus);
  if (orders.task && orders.task->id == task_) return;
  if (running_.busy()) return running_.cancel();
  if (!orders.task) return task_.reset();  // a controller that was restored gives the same ids again
  task_ = orders.task->id;
  running_.start([this, task = *orders.task](const std::stop_token& stop) { return runner_.run(task, stop); });
}

}  // namespace gpumend
