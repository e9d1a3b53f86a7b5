#pragma once

#include <optional>
#include <string>

#include "base/time.h"

// Planning for one job, if each of its GPUs fails by itself at a steady rate and any failure interrupts it.
namespace gpumend::replay {

// Failures for each GPU in a year.
struct FailureRate {
  double mean = 0;
  double low = 0;  // with `high`, a 95% confidence interval
  double high = 0;
  std::string origin;
};

// "1%" or "0.01".
[[nodiscard]] Result<FailureRate> parse_rate(std::string_view text);
// With no faults, the mean is the interval's upper end: none so far does not mean never.
[[nodiscard]] FailureRate counted_rate(std::uint64_t faults, std::uint64_t gpus, Duration span);

struct JobPlan {
  std::uint64_t gpus = 0;
  Duration length{};
  Duration checkpoint_takes = 1min;
  Duration restart = 10min;
  std::optional<Duration> checkpoint_every;  // none for the best
};

struct Risk {
  double chance = 0;  // of at least one failure
  double chance_low = 0;
  double chance_high = 0;
  double failures = 0;
  double hours_to_failure = 0;
  double best_checkpoint_hours = 0;
  double best_goodput = 0;
  double goodput = 0;  // at the plan's own interval, if it has one
};

[[nodiscard]] Risk assess_risk(const JobPlan& job, const FailureRate& rate);

[[nodiscard]] std::string risk_as_text(const JobPlan& job, const FailureRate& rate);
[[nodiscard]] std::string risk_as_json(const JobPlan& job, const FailureRate& rate);

}  // namespace gpumend::replay
