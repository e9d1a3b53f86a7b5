#include <algorithm>

#include "base/statistics.h"
#include "detect/diagnosis/job/job.h"

namespace gpumend {
namespace {

constexpr double slow_ratio = 1.15;
constexpr std::size_t warm_up = 1;
constexpr std::size_t fewest_steps = 4;  // on each side of a shift, and of each rank that is compared
constexpr std::size_t fewest_ranks = 3;

std::vector<double> times_of(const StepTimes& times, std::size_t from, std::size_t to) {
  std::vector<double> all;
  for (std::size_t i = from; i < std::min(to, times.samples.size()); ++i) all.push_back(times.samples[i].time);
  return all;
}

Signal quote(std::string_view signature, const JobEvidence::Series& series, std::size_t sample, std::string text) {
  return {.signature = std::string(signature),
          .component = {.kind = ComponentKind::job},
          .file = *series.file,
          .line = series.what->samples[sample].line,
          .text = std::move(text)};
}

// Compares the later half of each rank's steps, so that a rank which slowed down during the run is found.
std::optional<JobCause> find_straggler(const JobEvidence& job) {
  std::vector<std::pair<const JobEvidence::Series*, double>> ranks;
  std::vector<double> typical;
  for (const auto& series : job.series) {
    const std::size_t size = series.what->samples.size();
    if (!series.rank || size < fewest_steps) continue;
    typical.push_back(quantile(times_of(*series.what, size / 2, size), 0.49));
    ranks.emplace_back(&series, typical.back());
  }
  if (ranks.size() < fewest_ranks) return std::nullopt;
  const double usual = quantile(typical, 0.49);
  JobCause cause{.signature = "job-rank-lags"};
  for (const auto& [series, time] : ranks) {
    const unsigned rank = series->rank.value_or(0);
    (time > usual * slow_ratio ? cause.ranks : cause.waiting).insert(rank);
    if (!cause.ranks.contains(rank)) continue;
    if (cause.detail.empty()) cause.detail = fmt::format("{:.0f}% longer for each step", (time / usual - 1) * 100);
    cause.evidence.push_back(
        quote(cause.signature, *series, series->what->samples.size() - 1,
              fmt::format("rank {} takes {:.4g} for a step, and most ranks {:.4g}", rank, time, usual)));
  }
  return cause.ranks.empty() ? std::nullopt : std::optional(cause);
}

// Checkpoints and evaluation make single steps slow, so nearly all the later steps must be slower than nearly all
// the earlier ones, to the end.
std::optional<JobCause> find_shift(const JobEvidence::Series& series) {
  const StepTimes& times = *series.what;
  const std::size_t size = times.samples.size();
  std::optional<JobCause> found;
  double best = 0;
  for (std::size_t at = warm_up + fewest_steps; at + fewest_steps <= size; ++at) {
    const auto before = times_of(times, warm_up, at);
    const auto after = times_of(times, at, size);
    const double was = median(before);
    const double is = quantile(after, 0.49);
    const double limit = was * slow_ratio;
    if (is < limit || quantile(after, 0.2) <= quantile(before, 0.74) || median(times_of(times, size - 3, size)) < limit)
      continue;
    const auto slow = [&](double time) { return time > (was + is) / 2; };
    const auto fits = static_cast<double>(std::ranges::count_if(after, slow) - std::ranges::count_if(before, slow) +
                                          std::ssize(before));
    if (fits <= best) continue;
    best = fits;
    found = JobCause{.signature = "job-slowed",
                     .evidence = {quote("job-slowed", series, at,
                                        fmt::format("from about here a step takes {:.4g}, up from {:.4g}", is, was))},
                     .detail = fmt::format("its steps take {:.0f}% longer", (is / was - 1) * 100)};
  }
  return found;
}

}  // namespace

std::optional<JobCause> find_slowdown(const JobEvidence& job) {
  if (auto straggler = find_straggler(job)) return straggler;
  // The ranks of one job keep pace with each other, so a few are enough.
  constexpr std::size_t series_examined = 16;
  for (const auto& series : std::span(job.series).first(std::min(job.series.size(), series_examined))) {
    if (auto shift = find_shift(series)) return shift;
  }
  return std::nullopt;
}

}  // namespace gpumend
