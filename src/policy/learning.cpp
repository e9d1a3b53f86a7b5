#include "policy/learning.h"

#include <array>
#include <limits>
#include <numeric>

#include "model/hours.h"

namespace gpumend {
namespace {

// A figure for each action.
using ByAction = std::array<double, names_of(Action{}).size()>;

constexpr std::size_t at(Action action) { return static_cast<std::size_t>(action); }

constexpr int tries_judged = 10;
constexpr int fewest_tries = 5;
// How many of its own cases it takes for a signature's record to weigh as much as the rest of the fleet's.
constexpr double cases_borrowed = 5;

struct Tries {
  int made = 0;
  int failed = 0;

  [[nodiscard]] bool doubtful() const { return made >= fewest_tries && 2 * failed > made; }
};

Tries latest_tries(const Track& track, Action rung) {
  Tries tries;
  for (auto each = track.cases.rbegin(); each != track.cases.rend() && tries.made < tries_judged; ++each) {
    const bool failed = each->cure != rung && std::ranges::count(each->failed, rung) > 0;
    tries.made += failed || each->cure == rung ? 1 : 0;
    tries.failed += failed ? 1 : 0;
  }
  return tries;
}

// A fault may be back because the repair failed, or as a new one, as it also is after a technician's work. This is the
// share of relapses that would have come whatever had been done.
double coincidence(const Track& track) {
  double passed = 0;
  double relapses = 0;
  for (const Case& each : track.cases) {
    relapses += static_cast<double>(each.relapsed.size());
    passed += static_cast<double>(each.relapsed.size()) + (each.cure ? 1 : 0);
  }
  if (relapses == 0) return 0;
  const double anyway =
      static_cast<double>(track.back_after_ticket) / (static_cast<double>(track.tickets) + cases_borrowed);
  return std::min(1.0, (passed - relapses) * anyway / (1 - anyway) / relapses);
}

// Summarises a number of cases. Each case shows only that its lightest cure is heavier than what failed, and no heavier
// than what worked.
struct Evidence {
  std::map<std::pair<Action, Action>, double> between;
  double failures = 0;
  double relapses = 0;

  void add(const Track& track) {
    const double innocent = coincidence(track);
    for (const Case& each : track.cases) {
      add(each, each.relapsed.empty() ? 1 : 1 - innocent);
      if (each.relapsed.empty()) continue;
      Case excused{.failed = each.failed, .cure = each.relapsed.front()};
      std::erase_if(excused.failed, [&](Action rung) { return rung >= excused.cure; });
      add(excused, innocent);
    }
  }

  void add(const Case& each, double weight) {
    const Action failed = each.failed.empty() ? Action::none : std::ranges::max(each.failed);
    between[{failed, each.cure.value_or(Action::ticket)}] += weight;
    failures += weight * static_cast<double>(each.failed.size());
    relapses += weight * static_cast<double>(each.relapsed.size());
  }

  // The cases that show whether this rung would have cured.
  [[nodiscard]] double telling_of(Action rung) const {
    double telling = 0;
    for (const auto& [bounds, cases] : between) telling += bounds.first >= rung || bounds.second <= rung ? cases : 0;
    return telling;
  }
};

// For each action, the chance that it is the lightest that cures; a heavier one is taken to cure as well. Each case is
// shared out among the actions that it allows until the shares settle (Turnbull's estimator). `imagined` cases are
// added, so that nothing is ever impossible.
ByAction lightest_cures(const Evidence& evidence, const ByAction& imagined) {
  ByAction chances = imagined;
  for (int round = 0; round < 30; ++round) {
    ByAction shares = imagined;
    for (const auto& [bounds, cases] : evidence.between) {
      double total = 0;
      for (std::size_t i = at(bounds.first) + 1; i <= at(bounds.second); ++i) total += chances.at(i);
      for (std::size_t i = at(bounds.first) + 1; total > 0 && i <= at(bounds.second); ++i)
        shares.at(i) += cases * chances.at(i) / total;
    }
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::ranges::transform(shares, chances.begin(), [&](double share) { return share / sum; });
  }
  return chances;
}

// One signature's record on one model, beside that of the model's other signatures.
class Experience {
 public:
  Experience(const TrackRecord::Key& key, const TrackRecord& record) {
    for (const auto& [each, track] : record.tracks()) {
      if (each == key) own_ = &track;
      if (each != key && each.second == key.second) others_.push_back(&track);
    }
  }

  // Other signatures count against a rung only while it has had few tries and no success for this one. The first rung
  // is the catalog's answer to this very fault, so it must also have failed twice for this signature.
  [[nodiscard]] bool doubts(Action rung, bool is_first) const {
    Tries tries = own_ == nullptr ? Tries() : latest_tries(*own_, rung);
    if (tries.made >= fewest_tries || (is_first && tries.made < 2) || tries.failed < tries.made)
      return tries.doubtful();
    for (const Track* other : others_) {
      const Tries theirs = latest_tries(*other, rung);
      tries.made += theirs.made;
      tries.failed += theirs.failed;
    }
    return tries.doubtful();
  }

  struct Odds {
    std::vector<double> uncured;  // after each rung
    double escape = 0;            // the chance that a failed rung still passes validation
  };
  [[nodiscard]] Odds odds(const std::vector<Action>& rungs) const {
    Evidence own;
    Evidence others;
    if (own_ != nullptr) own.add(*own_);
    for (const Track* other : others_) others.add(*other);
    ByAction imagined{};
    for (const Action rung : rungs) imagined.at(at(rung)) = 1.0 / static_cast<double>(rungs.size());
    if (!others.between.empty()) {
      const ByAction theirs = lightest_cures(others, imagined);
      std::ranges::transform(imagined, theirs, imagined.begin(),
                             [](double even, double chance) { return even + cases_borrowed * chance; });
    }
    const ByAction chances = lightest_cures(own, imagined);
    const auto cures = [&](Action rung) {
      return std::accumulate(chances.begin(), chances.begin() + at(rung) + 1, 0.0);
    };

    // A rung that is left out after a run of bad luck gets no new results to correct that. So rungs that keep the data
    // are assumed to cure as often as the record allows.
    const auto keeps_data = [](Action rung) { return !loses_data(rung) && !replaces_hardware(rung); };
    Action heaviest = rungs.front();
    for (const Action rung : rungs) heaviest = keeps_data(rung) ? rung : heaviest;
    const double likely = std::clamp(cures(heaviest), 0.001, 0.999);
    const double tries = own.telling_of(heaviest) + cases_borrowed;
    const double hoped = keeps_data(heaviest) ? 1 - wilson_lower_bound((1 - likely) * tries, tries) : likely;

    Odds odds{.escape = (own.relapses + others.relapses) / (own.failures + others.failures + 1)};
    for (const Action rung : rungs) {
      odds.uncured.push_back(rung <= heaviest ? 1 - cures(rung) * hoped / likely
                                              : (1 - cures(rung)) * (1 - hoped) / (1 - likely));
    }
    return odds;
  }

  [[nodiscard]] std::optional<double> hours_for(Action rung) const {
    std::vector<const Track*> tracks = others_;
    if (own_ != nullptr) tracks.insert(tracks.begin(), own_);
    for (const Track* track : tracks) {
      const auto pace = std::ranges::find(track->paces, rung, &Pace::action);
      if (pace != track->paces.end()) return pace->hours;
    }
    return std::nullopt;
  }

 private:
  const Track* own_ = nullptr;
  std::vector<const Track*> others_;
};

// Costs are in hours of the node out of service. Its number of GPUs is the same for every choice, and is left out.
double cost(Action rung, const Experience& experience, const Executors& executors, const Policy& policy) {
  if (rung == Action::ticket) return hours(policy.learning.ticket);
  const double time = rung == Action::validate ? 0 : experience.hours_for(rung).value_or(hours(executors.at(rung)));
  return time + hours(policy.validation.soak) + (loses_data(rung) ? hours(policy.learning.data_loss) : 0);
}

}  // namespace

std::vector<Action> best_ladder(const TrackRecord::Key& key, const std::vector<Action>& ladder, bool explores,
                                const TrackRecord& record, const Executors& executors, const Policy& policy) {
  std::vector<Action> all = runnable(ladder, executors);
  if (!policy.learning.enabled) return all;
  std::vector<Action> rungs;
  std::ranges::unique_copy(all, std::back_inserter(rungs));
  const Experience experience(key, record);
  unsigned optional = 0;
  for (std::size_t i = 0; i + 1 < rungs.size(); ++i) {
    const bool tried_anyway = explores && (i == 0 || !loses_data(rungs[i]));
    if (!tried_anyway && experience.doubts(rungs[i], i == 0)) optional |= 1U << i;
  }
  if (optional == 0) return all;

  const Experience::Odds odds = experience.odds(rungs);
  std::vector<double> costs;
  costs.reserve(rungs.size());
  for (const Action rung : rungs) costs.push_back(cost(rung, experience, executors, policy));
  unsigned best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (unsigned skipped = 0; skipped <= optional; ++skipped) {
    if ((skipped & ~optional) != 0) continue;
    double expected = 0;
    double uncured = 1;
    for (std::size_t i = 0; i < rungs.size(); ++i) {
      if ((skipped >> i & 1U) != 0) continue;
      expected += uncured * costs[i];
      uncured = odds.uncured[i];
      expected += uncured * odds.escape * hours(policy.learning.interruption);
    }
    if (expected < least) {
      least = expected;
      best = skipped;
    }
  }
  for (std::size_t i = 0; i < rungs.size(); ++i) {
    if ((best >> i & 1U) != 0) std::erase(all, rungs[i]);
  }
  return all;
}

bool due_to_explore(const Track& track, const Policy::Learning& learning) {
  return track.seen % learning.explore_every == 0;
}

}  // namespace gpumend
