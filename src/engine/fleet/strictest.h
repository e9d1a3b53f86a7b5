#pragma once

#include "engine/fleet/fleet.h"
#include "policy/authority.h"

// Internal to the engine. Where an action disturbs nodes of several policies, the strictest decides.
namespace gpumend {

struct PolicyInForce {
  const Policy* policy = nullptr;
  std::string_view group;  // the override's name; empty for the fleet's own policy
};

// Each policy that one of these nodes is under, once. A node need not have enrolled. With no node, the fleet's own.
[[nodiscard]] std::vector<PolicyInForce> policies_of(const Fleet& fleet, std::span<const NodeName> nodes);

// A gate passes only if it does under every policy. `may_time_out` is set only if each also says to proceed.
[[nodiscard]] Ruling authorize_under_all(const Proposal& proposal, std::span<const PolicyInForce> policies,
                                         const TrackRecord& record, Time now);

// How long a person has to answer, before a repair may go ahead without them.
[[nodiscard]] Duration longest_approval_deadline(std::span<const PolicyInForce> policies);

}  // namespace gpumend
