#include "engine/fleet/strictest.h"

namespace gpumend {

std::vector<PolicyInForce> policies_of(const Fleet& fleet, std::span<const NodeName> nodes) {
  const PolicyInForce fleets{&fleet.settings.policy};
  std::vector<PolicyInForce> all;
  for (const NodeName& name : nodes) {
    const auto enrolled = fleet.nodes.find(name);
    const PolicyOverride* group =
        enrolled != fleet.nodes.end() ? enrolled->second.group : fleet.group_of(fleet.placement_of(name));
    const PolicyInForce own = group != nullptr ? PolicyInForce{&group->policy, group->name} : fleets;
    if (std::ranges::count(all, own.policy, &PolicyInForce::policy) == 0) all.push_back(own);
  }
  if (all.empty()) all.push_back(fleets);
  return all;
}

Ruling authorize_under_all(const Proposal& proposal, std::span<const PolicyInForce> policies, const TrackRecord& record,
                           Time now) {
  Ruling strictest = authorize(proposal, *policies.front().policy, record, now);
  strictest.may_time_out = strictest.may_time_out && policies.front().policy->approval.proceed;
  for (const auto& [policy, group] : policies.subspan(1)) {
    const Ruling ruling = authorize(proposal, *policy, record, now);
    // Which gates there are depends on the proposal alone.
    for (std::size_t i = 0; i < ruling.gates.size(); ++i) {
      Gate& gate = strictest.gates.at(i);
      if (!gate.passed || ruling.gates[i].passed) continue;
      gate = ruling.gates[i];
      gate.reason +=
          fmt::format(", under the policy for {}, which it also disturbs", group.empty() ? "other nodes" : group);
    }
    // A policy that would let it run unattended has no question to time out.
    if (!ruling.unattended())
      strictest.may_time_out = strictest.may_time_out && ruling.may_time_out && policy->approval.proceed;
  }
  return strictest;
}

Duration longest_approval_deadline(std::span<const PolicyInForce> policies) {
  Duration longest{};
  for (const PolicyInForce& each : policies) longest = std::max(longest, each.policy->approval.deadline);
  return longest;
}

}  // namespace gpumend
