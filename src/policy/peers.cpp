#include "policy/peers.h"

#include <cmath>

#include "model/statistics.h"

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

std::string Peers::shortfall(const NodeName& node, const std::string& suite, const Speed& speed) const {
  const auto sample = samples_.find({speed.model, suite, speed.name});
  if (sample == samples_.end()) return "";
  std::vector<double> values;
  for (const Entry& each : sample->second) {
    if (each.node != node) values.push_back(each.value);
  }
  if (values.size() < fewest_peers) return "";
  const double usual = median(values);
  for (double& each : values) each = std::abs(each - usual);
  const double deviation = median(values);
  if (speed.value >= usual - std::max(outlier * deviation, margin(speed) * usual)) return "";
  return fmt::format("{} is {:.1f}, where {} like it in the fleet have a median of {:.1f} and a MAD of {:.1f}",
                     speed.name, speed.value, values.size(), usual, deviation);
}

std::string decline(const SpeedRecord& past, const Speed& speed) {
  // Of two the lower, since one lucky run must not set the bar.
  const double usual = past.first.size() == 2 ? std::ranges::min(past.first) : median(past.first);
  if (speed.value >= usual * (1 - margin(speed))) return "";
  return fmt::format("{} is {:.1f}, where it used to reach {:.1f}", speed.name, speed.value, usual);
}

void remember(SpeedRecord& past, double value, bool passed) {
  past.latest = value;
  if (passed && past.first.size() < first_kept) past.first.push_back(value);
}

}  // namespace gpumend
