#include "policy/peers.h"

#include <cmath>

#include "base/statistics.h"

namespace gpumend {
namespace {

constexpr std::size_t peers_kept = 256;
constexpr std::size_t fewest_peers = 16;
constexpr std::size_t max_kinds = 4096;
constexpr std::size_t first_kept = 3;
// A modified z-score of 3.5, the usual cut for an outlier, in median absolute deviations.
constexpr double outlier = 3.5 / 0.6745;

// Copies vary with the path that they take, and a GPU's own work hardly at all.
double margin(const Speed& speed) {
  return speed.name.ends_with("gflops") || speed.name.ends_with("memory_gbytes") ? 0.10 : 0.25;
}

// With two values it takes the lower, so that one lucky run does not set the standard.
double usual_of(const SpeedRecord& past) {
  return past.first.size() == 2 ? std::ranges::min(past.first) : median(past.first);
}

}  // namespace

void Peers::record(const NodeName& node, const std::string& suite, const Speed& speed) {
  const std::tuple kind(speed.model, suite, speed.name);
  if (speed.model.empty() || (samples_.size() >= max_kinds && !samples_.contains(kind))) return;
  std::deque<Entry>& sample = samples_[kind];
  std::string part = describe(speed.component);
  std::erase_if(sample, [&](const Entry& each) { return each.node == node && each.part == part; });
  if (sample.size() >= peers_kept) sample.pop_front();
  sample.push_back({node, std::move(part), speed.value});
}

std::vector<double> Peers::of_others(const NodeName& node, const std::string& suite, const Speed& speed) const {
  const auto sample = samples_.find({speed.model, suite, speed.name});
  if (sample == samples_.end()) return {};
  std::vector<double> values;
  for (const Entry& each : sample->second) {
    if (each.node != node) values.push_back(each.value);
  }
  return values;
}

std::vector<Comparison> Peers::compare(const HealthRecord& health) const {
  std::vector<Comparison> all;
  for (const KnownPart& known : health.parts) {
    for (const SpeedRecord& past : known.speeds) {
      const Speed speed{known.part.component, known.part.model, past.name, past.latest};
      const std::vector<double> others = of_others(health.node, past.suite, speed);
      Comparison& each = all.emplace_back(Comparison{speed.component, past.suite, past.name, past.latest});
      if (!past.first.empty()) each.own_first = usual_of(past);
      each.peers = others.size();
      if (!others.empty()) each.peer_median = median(others);
      each.shortfall = shortfall(health.node, past.suite, speed);
      if (each.shortfall.empty()) each.shortfall = decline(past, speed);
    }
  }
  return all;
}

std::string Peers::shortfall(const NodeName& node, const std::string& suite, const Speed& speed) const {
  std::vector<double> values = of_others(node, suite, speed);
  if (values.size() < fewest_peers) return "";
  const double usual = median(values);
  for (double& each : values) each = std::abs(each - usual);
  const double deviation = median(values);
  if (speed.value >= usual - std::max(outlier * deviation, margin(speed) * usual)) return "";
  return fmt::format("{} is {:.1f}, where {} like it in the fleet have a median of {:.1f} and a MAD of {:.1f}",
                     speed.name, speed.value, values.size(), usual, deviation);
}

std::string decline(const SpeedRecord& past, const Speed& speed) {
  const double usual = usual_of(past);
  if (speed.value >= usual * (1 - margin(speed))) return "";
  return fmt::format("{} is {:.1f}, where it used to reach {:.1f}", speed.name, speed.value, usual);
}

void remember(SpeedRecord& past, double value, bool passed) {
  past.latest = value;
  if (passed && past.first.size() < first_kept) past.first.push_back(value);
}

}  // namespace gpumend
