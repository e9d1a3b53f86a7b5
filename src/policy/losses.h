#pragma once

#include <span>

#include "model/records.h"

// What outages have cost over a stretch of time.
namespace gpumend {

struct Losses {
  struct Step {
    Time end;
    double gpus_out = 0;  // the mean over the step
    double gpu_hours = 0;
  };
  struct Cause {
    std::string signature;
    std::uint64_t outages = 0;
    double gpu_hours = 0;
  };

  Time from;
  Time until;
  double gpu_hours = 0;
  std::vector<Step> steps;
  std::vector<Cause> causes;  // the costliest first
  std::uint64_t returns = 0;  // to service; the two figures below are of these
  std::optional<double> median_hours_to_repair;
  std::optional<double> p90_hours_to_repair;
};

// GPUs are out from their cordon, and their hours are lost from when no job runs on them.
[[nodiscard]] Losses count_losses(std::span<const Outage> outages, Time from, Time until, std::size_t steps);

}  // namespace gpumend
