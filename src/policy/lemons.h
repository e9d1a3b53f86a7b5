#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "model/records.h"
#include "model/scope.h"
#include "policy/policy.h"

namespace gpumend {

// A node, or a part on whatever nodes it has been in, that keeps failing.
struct Lemon {
  std::string kind;  // "node" or "part"
  std::string name;  // of the node, or the part's serial number
  std::string summary;
  std::vector<Fault> evidence;
};

// The worst first. Faults that a breaker put down to a shared cause do not count.
[[nodiscard]] std::vector<Lemon> find_lemons(std::span<const Fault> faults, std::span<const Breaker> breakers,
                                             const std::function<const Policy&(const NodeName&)>& policy_of, Time now);

}  // namespace gpumend
