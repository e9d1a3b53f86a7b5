#include <algorithm>

#include "codec/yaml/document.h"
#include "model/hours.h"
#include "simulation/replay/draws.h"
#include "simulation/replay/shipped.h"
#include "simulation/replay/trace.h"

namespace gpumend::replay {
namespace {

struct Rates {
  double per_gpu_hour = 0;
  std::vector<const Signature*> kinds;                 // one for each fault that was counted
  std::vector<std::pair<double, Duration>> quantiles;  // of how long they stay open
};

Result<Rates> read_rates(const Catalog& catalog) {
  Rates rates{.quantiles = {{0, {}}}};
  const auto read = yaml::read(shipped("generated.yaml"), [&](const yaml::Value& top) {
    for (const yaml::Value& item : top.at("faults").items()) {
      rates.kinds.insert(rates.kinds.end(), item.at("count").number(),
                         item.require(catalog.require(item.at("signature").text())));
    }
    rates.per_gpu_hour =
        static_cast<double>(rates.kinds.size()) / top.at("gpus").real() / hours(top.at("within").duration());
    for (const yaml::Value& item : top.at("open").items())
      rates.quantiles.emplace_back(item.at("share").percent() / 100, item.at("under").duration());
  });
  return read.map([&] { return rates; });
}

Duration at_quantile(const Rates& rates, double share) {
  const auto high = std::ranges::upper_bound(rates.quantiles, share, {}, &std::pair<double, Duration>::first);
  const auto low = std::prev(high);
  const double along = (share - low->first) / (high->first - low->first);
  return low->second + std::chrono::round<Duration>((high->second - low->second) * along);
}

}  // namespace

Result<Trace> generate_trace(const Catalog& catalog, std::span<const NodeName> nodes, std::uint64_t gpus_per_node,
                             Duration span, std::uint64_t seed) {
  constexpr double most_faults = 2e6;
  const auto rates = read_rates(catalog);
  if (!rates) return failure(rates);
  const double per_hour = rates->per_gpu_hour * static_cast<double>(nodes.size() * gpus_per_node);
  if (per_hour * hours(span) > most_faults)
    return fail("that would be {:.0f} faults, and a replay takes up to {:.0f}", per_hour * hours(span), most_faults);
  const auto between = std::chrono::round<Duration>(1h / per_hour);
  const Draws draws(seed);
  Trace trace{.source = "Llama 3's failure counts", .generated = true, .span = span, .fleet = nodes.size()};
  for (Duration start{};;) {
    const std::size_t index = trace.faults.size();
    start += draws.wait(between, Draws::Of::arrival, index);
    if (start >= span) return trace;
    const auto one_of = [&](const auto& items, Draws::Of what) {
      return items[static_cast<std::size_t>(draws.share(what, index) * static_cast<double>(items.size()))];
    };
    trace.faults.push_back({start, one_of(nodes, Draws::Of::node), one_of(rates->kinds, Draws::Of::kind),
                            at_quantile(*rates, draws.share(Draws::Of::length, index))});
  }
}

}  // namespace gpumend::replay
