#pragma once

#include "policy/authority.h"

// Where an action disturbs nodes of several policies, the strictest decides.
namespace gpumend {

struct PolicyInForce {
  const Policy* policy = nullptr;
  const PolicyOverride* group = nullptr;  // null for the fleet's own policy
};

// A gate passes only if it does under every policy. `may_time_out` is set only if each also says to proceed.
[[nodiscard]] Ruling authorize_under_all(const Proposal& proposal, std::span<const PolicyInForce> policies,
                                         const TrackRecord& record, Time now);

// How long a person has to answer, before a repair may go ahead without them.
[[nodiscard]] Duration longest_approval_deadline(std::span<const PolicyInForce> policies);

}  // namespace gpumend
