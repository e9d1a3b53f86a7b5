#pragma once

#include <array>
#include <vector>

#include "base/named.h"

namespace gpumend::replay {

// Where GPU-hours go.
enum class Loss : std::uint8_t {
  faults,     // the work of the job that a fault first strikes
  relapses,   // and of those that it strikes because it was not cured
  evictions,  // and of those that a repair drives off
  slowdown,   // of jobs that run on beside a fault
  waiting,    // a node is out, and nothing is being done to it
  repairs,
  validation,
  tickets,
  data_loss,
  checkpoints,
  idle_spares,
  stalled_jobs,  // sound nodes whose job lacks one
};
constexpr auto names_of(Loss) {
  return words("faults", "relapses", "evictions", "slowdown", "waiting", "repairs", "validation", "tickets",
               "data_loss", "checkpoints", "idle_spares", "stalled_jobs");
}

enum class Measure : std::uint8_t {
  gpu_hours_lost,
  goodput,
  jobs_interrupted,
  hours_to_repair,  // the mean
  hours_to_repair_p90,
  repairs,  // tickets apart
  failed_repairs,
  needless_repairs,  // heavier than the cure, tickets included
  data_losing_repairs,
  tickets,
  approvals_asked,
  breaker_trips,
  faults_unrepaired,
};
constexpr auto names_of(Measure) {
  return words("gpu_hours_lost", "goodput", "jobs_interrupted", "hours_to_repair", "hours_to_repair_p90", "repairs",
               "failed_repairs", "needless_repairs", "data_losing_repairs", "tickets", "approvals_asked",
               "breaker_trips", "faults_unrepaired");
}

// One T for each value of E.
template <Named E, class T = double>
class Each {
 public:
  T& operator[](E key) { return values_.at(static_cast<std::size_t>(key)); }
  const T& operator[](E key) const { return values_.at(static_cast<std::size_t>(key)); }
  bool operator==(const Each&) const = default;

  static constexpr auto keys() {
    std::array<E, names_of(E{}).size()> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all.at(i) = static_cast<E>(i);
    return all;
  }

 private:
  std::array<T, names_of(E{}).size()> values_{};
};

constexpr std::size_t timeline_steps = 60;

// Of one policy and one seed.
struct Outcome {
  Each<Measure> measures;
  Each<Loss> lost;
  std::vector<double> timeline;  // GPU-hours lost by the end of each equal part of the trace

  bool operator==(const Outcome&) const = default;
};

}  // namespace gpumend::replay
