#include "detect/diagnosis/sweep_judge.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/statistics.h"

namespace gpumend {
namespace {

using Measurement = Trial::Measurement;

constexpr std::uint64_t kibibyte = 1U << 10U;
constexpr std::uint64_t mebibyte = 1U << 20U;
// The least noise that is assumed. At the default tolerance of 10%, it is a standard deviation of 3%.
constexpr double noise_per_tolerance = 0.3;
// Latency varies more than bandwidth. The default tolerance allows twice the usual latency, as Databricks' limits do.
constexpr double latency_per_tolerance = 10;
// From this size on, a collective's time is set by bandwidth and not by latency.
constexpr std::uint64_t bandwidth_bound = 64 * mebibyte;
// The share of its own peak below which a sweep's large sizes have collapsed.
constexpr double collapsed = 0.5;

// Says which limit the sweep misses, or returns "". `applied` is set if any limit was for one of its sizes.
std::string missed_limit(const Profile& profile, const SweepResult& result, bool& applied) {
  if (result.payloads.empty()) return "";
  const auto reduced = [](const Payload& each) { return each.collective == Collective::all_reduce ? each.bytes : 0; };
  for (const PayloadLimit& limit : limits_of(profile, reduced(std::ranges::max(result.payloads, {}, reduced)))) {
    const auto row = std::ranges::find(result.payloads, limit.bytes, reduced);
    if (row == result.payloads.end()) continue;
    applied = applied || limit.bus_gbytes > 0;
    const double latency = std::max(row->p95_us, row->p50_us);
    if (limit.p95_us > 0 && latency > limit.p95_us) {
      return fmt::format("all-reduce of {} took {:.0f} us at p95, and the profile allows {:g}", format_size(row->bytes),
                         latency, limit.p95_us);
    }
    if (row->bus_gbytes < limit.bus_gbytes) {
      return fmt::format("all-reduce of {} reached {:.4g} GB/s, and the profile asks for {:.4g}",
                         format_size(row->bytes), row->bus_gbytes, limit.bus_gbytes);
    }
  }
  return "";
}

// This holds only for NCCL. Between CPUs, the sizes that fit in a cache are much faster than the large ones.
std::string collapse_in(const SweepResult& result) {
  const Payload* large = result.library.starts_with("nccl") ? large_payload(result) : nullptr;
  if (large == nullptr || large->bytes < bandwidth_bound) return "";
  const Payload* peak = large;
  for (const Payload& each : result.payloads) {
    if (each.collective == large->collective && each.bus_gbytes >= peak->bus_gbytes) peak = &each;
  }
  if (large->bus_gbytes >= peak->bus_gbytes * collapsed) return "";
  return fmt::format("{}, down from {}", describe_bandwidth(*large), describe_bandwidth(*peak));
}

// The values of one measurement among like groups. Higher values are better.
struct PeerSample {
  std::vector<double> values;
  std::set<NodeName> in_all;  // a node that is in every group may have slowed them all
  double usual = 0;
  double noise = 0;

  void add(double value, const std::vector<NodeName>& nodes) {
    std::set<NodeName> shared;
    for (const NodeName& each : nodes) {
      if (values.empty() || in_all.contains(each)) shared.insert(each);
    }
    in_all = std::move(shared);
    values.push_back(value);
  }

  // Suspects are tested again and again, so most values may be slow ones. Only those near the top count.
  void settle(double tolerance) {
    const double top = quantile(values, 0.9);
    std::erase_if(values, [&](double each) { return each < top * (1 - tolerance); });
    usual = median(values);
    for (double& each : values) each = std::abs(each - usual);
    noise = usual > 0 ? 1.4826 * median(values) / usual : 0;
  }
};

enum class Measured : std::uint8_t { bandwidth, latency, rail };

class LikeGroups {
 public:
  LikeGroups(std::span<const Trial> trials, const Standards& standards) {
    for (const Trial& trial : trials) {
      auto& samples = kinds_[trial.kind];
      const auto add = [&](Measured what, const Measurement& figure, double value) {
        if (value > 0) samples[{what, figure.collective, figure.bytes}][trial.height].add(value, trial.nodes);
      };
      for (const Measurement& each : trial.bandwidths) add(Measured::bandwidth, each, each.value);
      for (const Measurement& each : trial.latencies) add(Measured::latency, each, 1 / each.value);
      for (const Rail& each : trial.rails) add(Measured::rail, {}, each.bus_gbytes);
    }
    for (auto& [kind, samples] : kinds_) {
      for (auto& [key, heights] : samples) {
        // A slow spine, or one of only two leaves, slows all pairs across the tree equally. Only shorter paths reveal
        // it.
        double least = 0;
        for (auto& [height, sample] : heights) {
          sample.settle(standards.tolerance);
          const double own = sample.usual;
          if (std::get<Measured>(key) != Measured::latency) sample.usual = std::max(own, least);
          if (height > 0) least = std::max(least, own * (1 - standards.tolerance) / standards.oversubscription);
        }
      }
    }
  }

  // Finds the sample to compare with. A shorter path is never slower than a longer one, so a comparison with shorter
  // paths alone can pass a result, but cannot fail it.
  [[nodiscard]] const PeerSample* find(const Trial& trial, Measured what, const Measurement& figure,
                                       double passing) const {
    const auto& samples = kinds_.at(trial.kind);
    const auto heights = samples.find({what, figure.collective, figure.bytes});
    if (heights == samples.end()) return nullptr;
    const PeerSample* best = nullptr;
    const PeerSample* shorter = nullptr;
    for (const auto& [height, sample] : heights->second) {
      const bool independent = std::ranges::none_of(
          trial.nodes, [&peers = sample](const NodeName& each) { return peers.in_all.contains(each); });
      if (!independent) continue;
      if (height < trial.height) shorter = &sample;
      if (height >= trial.height && (best == nullptr || sample.usual > best->usual)) best = &sample;
    }
    return best == nullptr && shorter != nullptr && shorter->usual <= passing ? shorter : best;
  }

 private:
  using Key = std::tuple<Measured, Collective, std::uint64_t>;
  std::map<std::string, std::map<Key, std::map<unsigned, PeerSample>>> kinds_;
};

// A collective is judged by the median of its large sizes, so that one slow measurement is no fault.
void judge_bandwidth(const Trial& trial, const LikeGroups& others, double tolerance, Judgement& judgement) {
  std::map<Collective, std::vector<std::pair<double, const Measurement*>>> shares;
  for (const Measurement& each : trial.bandwidths) {
    const PeerSample* sample = others.find(trial, Measured::bandwidth, each, each.value / (1 - tolerance / 2));
    if (sample == nullptr) continue;
    shares[each.collective].emplace_back(each.value / sample->usual, &each);
    judgement.noise = std::max(judgement.noise, sample->noise);
  }
  for (auto& [collective, each] : shares) {
    std::ranges::sort(each);
    // A collapse at the largest size alone is a known fault.
    const auto largest = std::ranges::max(each, {}, [](const auto& one) { return one.second->bytes; });
    const auto [share, figure] = largest.first < (1 - tolerance) / 2 ? largest : each[each.size() / 2];
    if (judgement.share && *judgement.share <= share) continue;
    judgement.share = share;
    judgement.why = fmt::format("{} of {} reached {:.4g} GB/s, {:.0f}% of like groups'", collective,
                                format_size(figure->bytes), figure->value, 100 * share);
  }
}

void judge_latency(const Trial& trial, const LikeGroups& others, double tolerance, Judgement& judgement) {
  const double allowed = 1 + (latency_per_tolerance * tolerance);
  for (const Measurement& each : trial.latencies) {
    const PeerSample* sample = others.find(trial, Measured::latency, each, allowed / each.value);
    if (sample == nullptr || each.value * sample->usual <= allowed) continue;
    judgement.share = 0;
    judgement.why = fmt::format("{} of {} took {:.0f} us, where like groups take {:.0f}", each.collective,
                                format_size(each.bytes), each.value, 1 / sample->usual);
    return;
  }
}

}  // namespace

std::vector<PayloadLimit> limits_of(const Profile& profile, std::uint64_t largest) {
  std::vector<PayloadLimit> limits = profile.payloads;
  if (const auto* floor = profile.find(Expect::multi_node_all_reduce_gbytes))
    limits.push_back({.bytes = largest, .bus_gbytes = floor->value * floor_share_at(static_cast<double>(largest))});
  return limits;
}

const Payload* large_payload(const SweepResult& result) {
  std::vector<const Payload*> rows;
  rows.reserve(result.payloads.size());
  for (const Payload& each : result.payloads) rows.push_back(&each);
  std::ranges::stable_sort(rows, std::greater(), [](const Payload* each) {
    return std::pair(each->collective == Collective::all_reduce, each->bytes);
  });
  if (rows.size() < 2) return rows.empty() ? nullptr : rows.front();
  const bool second_counts = rows[1]->collective == rows[0]->collective && rows[1]->bytes >= bandwidth_bound;
  return second_counts && rows[1]->bus_gbytes > rows[0]->bus_gbytes ? rows[1] : rows[0];
}

std::string describe_bandwidth(const Payload& payload) {
  return fmt::format("{} GB/s at {:.0f} MiB", payload.bus_gbytes, static_cast<double>(payload.bytes) / mebibyte);
}

Trial::Trial(const SweepResult& result, std::vector<NodeName> group, const std::string& pool, unsigned tiers,
             const Standards& standards)
    : nodes(std::move(group)),
      kind(fmt::format("{}/{}/{}/{}", pool, result.library, result.model, result.ranks)),
      height(tiers),
      outcome(result.outcome),
      rails(result.rails) {
  if (outcome != SweepOutcome::measured) {
    failure = result.detail.empty() ? std::string(name_of(outcome)) : result.detail;
    return;
  }
  if (standards.profile) failure = missed_limit(*standards.profile, result, meets_profile);
  collapse = collapse_in(result);
  std::vector<Payload> rows = result.payloads;
  std::ranges::stable_sort(rows, std::greater(), &Payload::bytes);
  for (const Payload& row : rows) {
    if (static_cast<std::size_t>(std::ranges::count(bandwidths, row.collective, &Measurement::collective)) <
        large_sizes) {
      bandwidths.push_back({row.collective, row.bytes, row.bus_gbytes});
    } else if ((row.bytes == kibibyte || row.bytes == mebibyte) && row.p50_us > 0) {
      latencies.push_back({row.collective, row.bytes, row.p50_us});
    }
  }
}

std::vector<Judgement> judge_trials(std::span<const Trial> trials, const Standards& standards) {
  const double tolerance = standards.tolerance;
  const LikeGroups others(trials, standards);
  std::vector<Judgement> all;
  all.reserve(trials.size());
  for (const Trial& trial : trials) {
    Judgement& judgement = all.emplace_back(Judgement{.why = trial.failure, .noise = noise_per_tolerance * tolerance});
    if (trial.outcome == SweepOutcome::no_result) continue;
    for (const Rail& rail : trial.rails) {
      const PeerSample* sample = others.find(trial, Measured::rail, {}, rail.bus_gbytes / (1 - tolerance / 2));
      if (sample != nullptr || rail.bus_gbytes == 0)
        judgement.rails.push_back(sample == nullptr ? 0 : rail.bus_gbytes / sample->usual);
    }
    if (judgement.rails.size() < trial.rails.size()) judgement.rails.clear();
    if (!trial.failure.empty()) {
      judgement.share = 0;
      continue;
    }
    judge_bandwidth(trial, others, tolerance, judgement);
    if (judgement.share >= 1 - tolerance) judge_latency(trial, others, tolerance, judgement);
    if (!trial.collapse.empty() && judgement.share.value_or(1) >= 1 - tolerance) {
      judgement.share = 0;
      judgement.why = trial.collapse;
    }
    if (judgement.share) continue;
    judgement.why =
        trial.meets_profile ? "it meets the profile" : "there is no like group, and no profile, to judge it by";
    if (trial.meets_profile) judgement.share = 1;
  }
  return all;
}

SweepVerdict verdict_on(const Trial& trial, const Judgement& judgement, const Standards& standards) {
  if (!judgement.share) return {.why = judgement.why};
  const double least = 1 - standards.tolerance;
  const auto slowest = std::ranges::min_element(judgement.rails);
  if (slowest == judgement.rails.end() || *slowest >= least)
    return {.verdict = *judgement.share < least ? CheckOutcome::fail : CheckOutcome::pass, .why = judgement.why};
  std::vector<std::string> ports;
  for (const RailPort& port : trial.rails[static_cast<std::size_t>(slowest - judgement.rails.begin())].ports)
    ports.push_back(port.host + ":" + port.adapter);
  return {.verdict = CheckOutcome::fail,
          .why = fmt::format("{}; the rail of {} reached {:.0f}%", judgement.why, join(ports, ", "), 100 * *slowest)};
}

}  // namespace gpumend
