#include "engine/fleet/strictest.h"

namespace gpumend {

Ruling authorize_under_all(const Proposal& proposal, std::span<const PolicyInForce> policies, const TrackRecord& record,
                           Time now) {
  Ruling strictest = authorize(proposal, *policies.front().policy, record, now);
  strictest.may_time_out = strictest.may_time_out && policies.front().policy->approval.proceed;
  for (const auto& [policy, group] : policies.subspan(1)) {
    const Ruling ruling = authorize(proposal, *policy, record, now);
    // Every policy gives the same list of gates for one proposal, so they can be compared by position.
    for (std::size_t i = 0; i < ruling.gates.size(); ++i) {
      Gate& gate = strictest.gates.at(i);
      if (!gate.passed || ruling.gates[i].passed) continue;
      gate = ruling.gates[i];
      gate.reason += fmt::format(", under the policy for {}, which it also disturbs",
                                 group == nullptr ? "other nodes" : group->name);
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
