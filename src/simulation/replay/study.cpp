#include "simulation/replay/study.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace gpumend::replay {
namespace {

template <class Pick>
Estimate over(std::span<const Outcome> outcomes, const Pick& pick) {
  std::vector<double> values;
  std::ranges::transform(outcomes, std::back_inserter(values), pick);
  return estimate(values);
}

double total_of(const Outcome& outcome) { return outcome.measures[Measure::gpu_hours_lost]; }

// Compares seed by seed, so that the luck that both policies shared cancels out.
std::optional<Estimate> compare(std::span<const Outcome> outcomes, std::span<const Outcome> oracle) {
  const double bound = over(oracle, total_of).mean;
  if (bound <= 0) return std::nullopt;
  const double ratio = over(outcomes, total_of).mean / bound;
  std::vector<double> ratios;
  std::ranges::transform(outcomes, oracle, std::back_inserter(ratios), [&](const Outcome& own, const Outcome& best) {
    return ratio + (total_of(own) - ratio * total_of(best)) / bound;
  });
  return estimate(ratios);
}

Summary summarize(const Candidate& candidate, std::span<const Outcome> outcomes, std::span<const Outcome> oracle) {
  Summary summary{.name = candidate.name, .times_oracle = compare(outcomes, oracle)};
  for (const Measure key : Each<Measure>::keys())
    summary.measures[key] = over(outcomes, [&](const Outcome& each) { return each.measures[key]; });
  summary.measures[Measure::goodput].high = std::min(1.0, summary.measures[Measure::goodput].high);
  for (const Loss key : Each<Loss>::keys())
    summary.lost[key] = over(outcomes, [&](const Outcome& each) { return each.lost[key]; });
  for (std::size_t i = 0; i < timeline_steps; ++i)
    summary.timeline.push_back(over(outcomes, [&](const Outcome& each) { return each.timeline[i]; }).mean);
  return summary;
}

}  // namespace

Estimate estimate(std::span<const double> values) {
  if (values.empty()) return {};
  if (std::ranges::min(values) == std::ranges::max(values)) return {values[0], values[0], values[0]};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double half =
      boost::math::quantile(boost::math::students_t(count - 1), 0.975) * std::sqrt(squares / (count - 1) / count);
  return {mean, std::max(0.0, mean - half), mean + half};
}

std::vector<Turn> turns_of(const Study& study) {
  std::vector<Turn> turns;
  for (const Trial& trial : study.trials) {
    for (const Candidate& candidate : trial.candidates) {
      for (std::uint64_t i = 0; i < study.seeds; ++i) turns.push_back({&trial, &candidate, study.first_seed + i});
    }
  }
  return turns;
}

void conclude(Study& study, std::span<const Outcome> outcomes) {
  bool oracle_beaten = false;
  for (Trial& trial : study.trials) {
    const auto oracle = outcomes.first(trial.candidates.front().knows_cures ? study.seeds : 0);
    for (const Candidate& candidate : trial.candidates) {
      const Summary& summary = trial.summaries.emplace_back(summarize(candidate, outcomes.first(study.seeds), oracle));
      outcomes = outcomes.subspan(study.seeds);
      if (const double left = summary.measures[Measure::faults_unrepaired].mean; left > 0) {
        study.notes.push_back(fmt::format(
            "{}{} is ranked last: a year after the trace's end, where the replay stops, it had not repaired {:.3g} of "
            "the faults, so it loses more than is shown",
            candidate.name, trial.value.empty() ? "" : fmt::format(" at {}", trial.value), left));
      }
    }
    std::ranges::stable_sort(trial.summaries, {}, [](const Summary& each) {
      return std::pair(each.measures[Measure::faults_unrepaired].mean > 0, each.measures[Measure::gpu_hours_lost].mean);
    });
    oracle_beaten = oracle_beaten || (!oracle.empty() && trial.summaries.front().name != oracle_name);
  }
  if (oracle_beaten) {
    study.notes.emplace_back(
        "The oracle is not the bound here. It knows each cure, but does not weigh jobs that could "
        "run on, nor spares that would be idle anyway");
  }
}

}  // namespace gpumend::replay
