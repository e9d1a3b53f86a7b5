#include "policy/learning.h"

#include <limits>
#include <numeric>

#include "model/hours.h"

namespace gpumend {
namespace {

constexpr int tries_judged = 10;
constexpr int fewest_tries = 5;

bool doubtful(const Track& track, Action rung) {
  int tries = 0;
  int failures = 0;
  for (auto each = track.cases.rbegin(); each != track.cases.rend() && tries < tries_judged; ++each) {
    const bool failed = each->cure != rung && std::ranges::count(each->failed, rung) > 0;
    tries += failed || each->cure == rung ? 1 : 0;
    failures += failed ? 1 : 0;
  }
  return tries >= fewest_tries && 2 * failures > tries;
}

// For each rung, the chance that it is the lightest that cures; a heavier one is taken to cure as well. A case
// shows only that this rung lies above what failed and no higher than what worked, so each case is shared out
// among those rungs until the shares settle (Turnbull's estimator).
std::vector<double> lightest_cures(const Track& track, const std::vector<Action>& rungs) {
  const double even = 1.0 / static_cast<double>(rungs.size());
  std::vector<double> chances(rungs.size(), even);
  for (int round = 0; round < 30; ++round) {
    std::vector<double> shares(rungs.size(), even);  // one imagined case, so that nothing is ever impossible
    for (const Case& each : track.cases) {
      const Action failed = each.failed.empty() ? Action::none : std::ranges::max(each.failed);
      const auto possible = [&](std::size_t i) {
        return rungs[i] > failed && rungs[i] <= each.cure.value_or(Action::ticket);
      };
      double total = 0;
      for (std::size_t i = 0; i < rungs.size(); ++i) total += possible(i) ? chances[i] : 0;
      for (std::size_t i = 0; i < rungs.size(); ++i) shares[i] += possible(i) ? chances[i] / total : 0;
    }
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::ranges::transform(shares, chances.begin(), [&](double share) { return share / sum; });
  }
  return chances;
}

// In hours of the node out of service. Its GPUs are a common factor of every choice.
double cost(Action rung, const Track& track, const Executors& executors, const Policy& policy) {
  if (rung == Action::ticket) return hours(policy.learning.ticket);
  const auto pace = std::ranges::find(track.paces, rung, &Pace::action);
  const double time = pace != track.paces.end() ? pace->hours : hours(executors.at(rung));
  return time + hours(policy.validation.soak) + (loses_data(rung) ? hours(policy.learning.data_loss) : 0);
}

}  // namespace

std::vector<Action> best_ladder(const std::vector<Action>& ladder, const Track* track, const Executors& executors,
                                const Policy& policy) {
  std::vector<Action> rungs;
  std::ranges::copy_if(ladder, std::back_inserter(rungs),
                       [&](Action each) { return each == Action::validate || executors.contains(each); });
  unsigned optional = 0;
  for (std::size_t i = 0; track != nullptr && policy.learning.enabled && i < rungs.size(); ++i) {
    if (doubtful(*track, rungs[i])) optional |= 1U << i;
  }
  rungs.push_back(Action::ticket);
  if (optional == 0 || track == nullptr) return rungs;

  const std::vector<double> chances = lightest_cures(*track, rungs);
  std::vector<Action> best;
  double least = std::numeric_limits<double>::infinity();
  for (unsigned skipped = 0; skipped <= optional; ++skipped) {
    if ((skipped & ~optional) != 0) continue;
    std::vector<Action> kept;
    double expected = 0;
    double uncured = 1;
    double beyond = 1;  // the chance that the cure is heavier than rung i
    for (std::size_t i = 0; i < rungs.size(); ++i) {
      beyond -= chances[i];
      if ((skipped >> i & 1U) != 0) continue;
      kept.push_back(rungs[i]);
      expected += uncured * cost(rungs[i], *track, executors, policy);
      uncured = beyond;
    }
    if (expected < least) {
      least = expected;
      best = std::move(kept);
    }
  }
  return best;
}

bool due_to_explore(const Track* track, const Policy::Learning& learning) {
  return track != nullptr && (track->seen + 1) % learning.explore_every == 0;
}

}  // namespace gpumend
