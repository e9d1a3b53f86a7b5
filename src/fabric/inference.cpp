#include "fabric/inference.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>
#include <utility>

namespace gpumend {
namespace {

// How often a healthy group fails anyway, as from another job's traffic. So no single result proves anything.
constexpr double false_failure_rate = 0.005;
constexpr double steady_miss = 0.001;
constexpr double intermittent_miss = 0.5;
constexpr double intermittent_share = 0.25;
// Two explanations are equally likely if they are within a factor of twenty. This is its logarithm.
constexpr double as_likely = -3;
constexpr int max_passes = 6;

enum class State : std::uint8_t { sound, steady, intermittent };

// Assigns a state to each element, and can undo changes. A gain is a change in the logarithm of the likelihood.
class Assignment {
 public:
  Assignment(std::span<const double> priors, std::span<const Observation> observations)
      : priors_(priors),
        observations_(observations),
        states_(priors.size()),
        crossing_(priors.size()),
        failures_(priors.size()),
        faults_(observations.size()) {
    for (std::size_t i = 0; i < observations.size(); ++i) {
      alone_.emplace_back(fit_at(i, steady_miss), fit_at(i, intermittent_miss));
      for (const Element each : observations[i].crossed) {
        crossing_[each].push_back(i);
        if (observations[i].failed()) failures_[each].push_back(i);
      }
    }
    for (Element each = 0; each < priors.size(); ++each) {
      if (!failures_[each].empty()) suspects_.push_back(each);
    }
  }

  // Steady faults come first, so that one intermittent spine does not stand in for many bad nodes.
  void search() {
    std::priority_queue<std::pair<double, Element>> best;
    for (const Element each : suspects_) best.emplace(gain_of(each, State::steady, false), each);
    while (!best.empty() && best.top().first > 0) {
      const auto [promised, element] = best.top();
      best.pop();
      if (const double gain = gain_of(element, State::steady, false); gain < promised - 1e-9) {
        best.emplace(gain, element);
      } else {
        set(element, State::steady);
      }
    }
    bool improved = true;
    for (int pass = 0; pass < max_passes && std::exchange(improved, false); ++pass) {
      for (const Element each : suspects_) {
        for (const State state : {State::sound, State::steady, State::intermittent}) {
          const std::size_t mark = undo_.size();
          const bool better = state != states_[each] && move(each, state, true) > 1e-9;
          if (!better) undo_to(mark);
          improved = improved || better;
        }
      }
    }
  }

  Inference conclude() {
    Inference inference{.beliefs = std::vector<Belief>(priors_.size())};
    for (Element each = 0; each < priors_.size(); ++each) {
      if (states_[each] != State::sound) continue;
      const double steady = std::exp(gain_of(each, State::steady, true));
      const double odds = steady + std::exp(gain_of(each, State::intermittent, true));
      inference.beliefs[each] = {1 - (1 / (1 + odds)), steady / priors_[each]};
    }
    for (const Element each : suspects_) {
      if (states_[each] != State::sound) inference.culprits.push_back(weigh(each, inference.beliefs));
    }
    return inference;
  }

 private:
  struct Faults {
    int steady = 0;
    int intermittent = 0;
  };

  [[nodiscard]] double fit(std::size_t index) const {
    const Faults faults = faults_[index];
    if (faults.steady + faults.intermittent == 0) return 0;
    if (faults.steady + faults.intermittent == 1)
      return faults.steady == 1 ? alone_[index].first : alone_[index].second;
    return fit_at(index, std::pow(steady_miss, faults.steady) * std::pow(intermittent_miss, faults.intermittent));
  }

  [[nodiscard]] double fit_at(std::size_t index, double miss) const {
    return std::log(miss + ((1 - miss) * observations_[index].ratio));
  }

  [[nodiscard]] double prior(Element element, State state) const {
    return state == State::sound ? 0 : std::log(priors_[element] * (state == State::steady ? 1 : intermittent_share));
  }

  static void count(Faults& faults, State was, State is) {
    faults.steady += (is == State::steady ? 1 : 0) - (was == State::steady ? 1 : 0);
    faults.intermittent += (is == State::intermittent ? 1 : 0) - (was == State::intermittent ? 1 : 0);
  }

  double set(Element element, State state) {
    const State was = std::exchange(states_[element], state);
    undo_.emplace_back(element, was);
    double gain = prior(element, state) - prior(element, was);
    for (const std::size_t index : crossing_[element]) {
      gain -= fit(index);
      count(faults_[index], was, state);
      gain += fit(index);
    }
    return gain;
  }

  void undo_to(std::size_t mark) {
    for (; undo_.size() > mark; undo_.pop_back()) {
      const auto [element, state] = undo_.back();
      const State was = std::exchange(states_[element], state);
      for (const std::size_t index : crossing_[element]) count(faults_[index], was, state);
    }
  }

  // With `replace`, it also clears each fault that this one makes needless.
  double move(Element element, State state, bool replace) {
    double gain = set(element, state);
    if (!replace || state == State::sound) return gain;
    for (const std::size_t index : failures_[element]) {
      if (faults_[index].steady + faults_[index].intermittent < 2) continue;
      for (const Element other : observations_[index].crossed) {
        if (other == element || states_[other] == State::sound) continue;
        const std::size_t mark = undo_.size();
        const double saved = set(other, State::sound);
        if (saved <= 0) undo_to(mark);
        gain += std::max(saved, 0.0);
      }
    }
    return gain;
  }

  double gain_of(Element element, State state, bool replace) {
    const std::size_t mark = undo_.size();
    const double gain = move(element, state, replace);
    undo_to(mark);
    return gain;
  }

  // Compares this fault with the alternatives in which its element is healthy: no other fault, or each other suspect.
  Culprit weigh(Element element, std::vector<Belief>& beliefs) {
    const State state = states_[element];
    Culprit culprit{
        .elements = {element}, .intermittent = state == State::intermittent, .failures = failures_[element]};
    std::vector<Element> rivals;
    for (const std::size_t index : culprit.failures)
      std::ranges::copy(observations_[index].crossed, std::back_inserter(rivals));
    std::ranges::sort(rivals);
    rivals.erase(std::unique(rivals.begin(), rivals.end()), rivals.end());

    const std::size_t mark = undo_.size();
    const double loss = set(element, State::sound);
    double own = 0;
    double alike = 0;
    double others = std::exp(loss);
    for (const Element rival : rivals) {
      if (states_[rival] != State::sound) continue;
      const auto gain_as = [&](State each) {
        const std::size_t inner = undo_.size();
        const double gain = loss + move(rival, each, rival != element);
        undo_to(inner);
        return std::min(gain, 100.0);
      };
      const double steady = gain_as(State::steady);
      const double intermittent = gain_as(State::intermittent);
      const double weight = std::exp(steady) + std::exp(intermittent);
      const bool twin =
          (culprit.intermittent ? intermittent : steady) > as_likely && failures_[rival] == culprit.failures;
      (rival == element ? own : twin ? alike : others) += weight;
      if (twin && rival != element) culprit.elements.push_back(rival);
    }
    undo_to(mark);
    culprit.confidence = (own + alike) / (own + alike + others);
    beliefs[element] = {own / (own + alike + others), 1 / priors_[element]};
    return culprit;
  }

  std::span<const double> priors_;
  std::span<const Observation> observations_;
  std::vector<State> states_;
  std::vector<std::vector<std::size_t>> crossing_;  // each element's observations
  std::vector<std::vector<std::size_t>> failures_;  // those of them that failed
  std::vector<Element> suspects_;
  std::vector<std::pair<double, double>> alone_;  // each observation's fit with one steady, and one intermittent fault
  std::vector<Faults> faults_;                    // among what each observation crosses
  std::vector<std::pair<Element, State>> undo_;
};

}  // namespace

// A healthy result is normally distributed around 1. A faulty one is anywhere below the tolerance, with the same noise.
double likelihood_ratio(double share, double tolerance, double noise) {
  // Noise is multiplicative. So however noisy the fabric is, a tenth of the speed is much further off than half of it.
  const double reached = share < 0.5 ? (1 + std::log(2 * std::max(share, 1e-3))) / 2 : std::min(share, 1.0);
  const double deviations = (reached - 1) / noise;
  const double sound = std::exp(-deviations * deviations / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2 / noise;
  const double least = 1 - tolerance;
  const double faulty = std::erfc((share / least - 1) / noise / std::numbers::sqrt2) / 2 / least;
  return faulty / (((1 - false_failure_rate) * sound) + (false_failure_rate * faulty));
}

Inference infer(std::span<const double> priors, std::span<const Observation> observations) {
  Assignment assignment(priors, observations);
  assignment.search();
  return assignment.conclude();
}

}  // namespace gpumend
