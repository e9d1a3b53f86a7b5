#include "policy/losses.h"

#include <map>

#include "base/statistics.h"
#include "model/hours.h"

namespace gpumend {

Losses count_losses(std::span<const Outage> outages, Time from, Time until, std::size_t steps) {
  Losses losses{from, until};
  if (until <= from) return losses;
  const auto count = std::min(static_cast<Duration::rep>(steps), (until - from).count());
  for (Duration::rep i = 1; i <= count; ++i) losses.steps.push_back({from + (until - from) * i / count});

  std::map<std::string, Losses::Cause> causes;
  std::vector<double> repair_times;
  for (const Outage& outage : outages) {
    const Time end = outage.ended.value_or(until);
    if (end < from || outage.began > until) continue;
    Losses::Cause& cause = causes.try_emplace(outage.signature, Losses::Cause{outage.signature}).first->second;
    ++cause.outages;
    if (outage.returned && end <= until) repair_times.push_back(hours(end - outage.began));
    auto step = std::ranges::upper_bound(losses.steps, outage.began, {}, &Losses::Step::end);
    for (; step != losses.steps.end(); ++step) {
      const Time start = step == losses.steps.begin() ? from : std::prev(step)->end;
      if (start >= end) break;
      const auto gpu_hours_since = [&](Time since) {
        return static_cast<double>(outage.gpus) *
               std::max(0.0, hours(std::min(end, step->end) - std::max(since, start)));
      };
      const double lost = gpu_hours_since(outage.idle.value_or(end));
      step->gpus_out += gpu_hours_since(outage.began) / hours(step->end - start);
      step->gpu_hours += lost;
      cause.gpu_hours += lost;
      losses.gpu_hours += lost;
    }
  }
  for (auto& [signature, cause] : causes) losses.causes.push_back(std::move(cause));
  std::ranges::stable_sort(losses.causes, std::greater(),
                           [](const Losses::Cause& each) { return std::pair(each.gpu_hours, each.outages); });
  losses.returns = repair_times.size();
  if (repair_times.empty()) return losses;
  losses.median_hours_to_repair = median(repair_times);
  losses.p90_hours_to_repair = quantile(repair_times, 0.9);
  return losses;
}

}  // namespace gpumend
