#include "detect/diagnosis/results.h"

#include <algorithm>

#include "detect/diagnosis/root_cause.h"

namespace gpumend {

std::vector<Signal> heeded_signals(std::span<const CheckResult> results) {
  std::vector<Signal> signals;
  for (const CheckResult& result : results) {
    if (result.observed) continue;
    for (const Signal& signal : result.signals) signals.emplace_back(signal).file = result.name;
  }
  return signals;
}

Signal site_check_failure(const CheckResult& result) {
  return {.signature = "site-check-failed",
          .component = {.name = result.name},
          .file = result.name,
          .text = result.name + " failed: " + result.detail,
          .detail = result.name + ": " + result.detail};
}

bool blocks(const Catalog& catalog, const CheckResult& result) {
  const auto serious = [](const Diagnosis& each) { return takes_node_out(each.action()); };
  return result.outcome == CheckOutcome::fail && !result.observed &&
         (result.signals.empty() || std::ranges::any_of(find_root_causes(catalog, result.signals), serious));
}

bool vouches_for(const CheckResult& result, ComponentKind kind) {
  const auto covers = [&](ComponentKind each) { return std::ranges::count(result.covers, each) > 0; };
  return result.covers.empty() || covers(kind) || (kind == ComponentKind::host && covers(ComponentKind::gpu));
}

}  // namespace gpumend
