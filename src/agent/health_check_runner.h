#pragma once

#include "agent/background_task.h"
#include "agent/disk_writer.h"
#include "agent/found_faults.h"
#include "agent/hook.h"
#include "agent/report_sections.h"
#include "agent/task.h"
#include "platform/clock.h"

namespace gpumend {

// Connects the checks, the controller's tasks and the hook's verdict to the session's loop. Only that thread may call
// it.
class HealthCheckRunner {
 public:
  HealthCheckRunner(const std::shared_ptr<const NodeView>& node, const std::filesystem::path& folder,
                    const std::string& boot);

  // Readable when `advance` has work.
  [[nodiscard]] std::array<int, 2> descriptors() const { return {watch_.descriptor(), running_.descriptor()}; }
  [[nodiscard]] Instant next_wake() const;

  // `unacknowledged` is what the kernel has logged in this boot and the controller has not yet acknowledged.
  void advance(const std::string& boot, const std::vector<Signal>& unacknowledged, const NodeVerdict& controllers,
               FoundFaults& faults);

  [[nodiscard]] bool has_news() const;
  void add_to(AgentReport& report, const ReportSections& sections, const FoundFaults& faults);
  // Call it with the orders that answered the last report.
  void apply_orders(const AgentOrders& orders, FoundFaults& faults);
  // Makes the next report carry the checks' results, even if they have not changed.
  void resend_results() { ++version_; }

 private:
  void take_news(FoundFaults& faults);
  [[nodiscard]] CachedVerdict conclude(const std::vector<Signal>& unacknowledged, const NodeVerdict& controllers,
                                       const FoundFaults& kept) const;

  std::shared_ptr<const NodeView> node_;
  std::filesystem::path folder_;
  std::string boot_;
  Watch watch_;
  TaskRunner runner_;
  DiskWriter disk_;

  std::optional<std::vector<CheckResult>> results_;
  std::uint64_t version_ = 0;  // of `results_`
  std::uint64_t acknowledged_version_ = 0;
  std::vector<Signal> acknowledged_signals_;
  Instant repeat_at_;
  std::vector<std::string> test_problems_;
  Instant look_for_tests_at_;
  std::optional<CachedVerdict> cached_;
  Instant refresh_at_;
  std::optional<std::uint64_t> task_;  // the last that was begun
  std::optional<CheckRun> task_results_;
  bool refusal_is_stuck_ = false;  // a refusal was reported, but its file could not be removed

  // What the report under way holds.
  struct Sent {
    std::optional<std::uint64_t> version;
    std::vector<Signal> signals;
    std::optional<std::uint64_t> task;
    bool refusal = false;
    bool restated = false;  // it has faults that the checks no longer find
  } sent_;

  BackgroundTask<std::optional<CheckRun>> running_;  // last, since its thread uses the others
};

}  // namespace gpumend
