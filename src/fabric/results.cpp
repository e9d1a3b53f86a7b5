#include "fabric/results.h"

#include "base/statistics.h"

namespace gpumend {

void ResultGatherer::add(const SweepRecord& sweep) {
  TestResults::Group& group =
      results_.groups.emplace_back(TestResults::Group{sweep.id, sweep.round, sweep.nodes, sweep.verdict, sweep.why});
  for (const Rail& rail : sweep.result.rails) group.rails.push_back(rail.bus_gbytes);
  std::uint64_t largest = 0;
  for (const Payload& payload : sweep.result.payloads) {
    if (payload.collective != Collective::all_reduce) continue;
    std::vector<double>& passed = passed_[payload.bytes];
    if (sweep.verdict == CheckOutcome::pass) passed.push_back(payload.bus_gbytes);
    largest = std::max(largest, payload.bytes);
    if (payload.bytes == largest) group.bus_gbytes = payload.bus_gbytes;
  }
}

TestResults ResultGatherer::finish(const Standards& standards) && {
  if (passed_.empty()) return std::move(results_);
  const std::vector<PayloadLimit> limits =
      standards.profile ? limits_of(*standards.profile, passed_.rbegin()->first) : std::vector<PayloadLimit>();
  for (const auto& [bytes, values] : passed_) {
    TestResults::Size& size = results_.sizes.emplace_back(TestResults::Size{bytes});
    if (!values.empty()) size.usual = median(values);
    for (const PayloadLimit& limit : limits) {
      if (limit.bytes != bytes || limit.bus_gbytes <= size.floor.value_or(0)) continue;
      size.floor = limit.bus_gbytes;
      results_.profile = standards.profile ? standards.profile->name : "";
    }
  }
  if (!results_.profile.empty()) return std::move(results_);
  for (TestResults::Size& size : std::span(results_.sizes).last(std::min(large_sizes, results_.sizes.size()))) {
    if (size.usual) size.floor = *size.usual * (1 - standards.tolerance);
  }
  return std::move(results_);
}

}  // namespace gpumend
