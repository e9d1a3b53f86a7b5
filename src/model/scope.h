#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/named.h"
#include "base/time.h"
#include "model/node_name.h"

// A scope names a set of nodes: "node:n1", "rack:H1/A", "signature:gpu-off-bus" or "fleet".
namespace gpumend {

// Between scopes of one size, the earlier kind is the likelier cause of a burst.
enum class ScopeKind : std::uint8_t { node, rack, network_switch, power_feed, signature, driver, hall, group, fleet };
constexpr auto names_of(ScopeKind) {
  return words("node", "rack", "switch", "power-feed", "signature", "driver", "hall", "group", "fleet");
}

[[nodiscard]] inline std::string scope_name(ScopeKind kind, std::string_view name = {}) {
  return kind == ScopeKind::fleet ? "fleet" : fmt::format("{}:{}", kind, name);
}

enum class BreakerState : std::uint8_t { open, closed };
constexpr auto names_of(BreakerState) { return words("open", "closed"); }

// One burst of faults with a suspected shared cause. While it is open, nothing in its scope is repaired.
struct Breaker {
  std::uint64_t id = 0;
  std::string scope;
  BreakerState state = BreakerState::open;
  std::string cause;
  std::set<NodeName> nodes;  // whose faults are charged to it
  Time opened;
  Time last_fault;
  Time quiet_at;                // when a canary may be tried
  std::optional<Time> page_at;  // after the burst has settled, when its scope is clear
  std::optional<NodeName> canary;
  bool canary_failed = false;
  std::optional<Time> closed;
  std::string outcome;

  bool operator==(const Breaker&) const = default;
};

enum class SuspensionKind : std::uint8_t { exclusion, maintenance, pause };
constexpr auto names_of(SuspensionKind) { return words("exclusion", "maintenance", "pause"); }

// A person's order to keep hands off a scope.
struct Suspension {
  SuspensionKind kind = SuspensionKind::pause;
  std::string scope;
  Time from;
  std::optional<Time> until;
  std::string actor;
  std::string reason;

  [[nodiscard]] bool over(Time now) const { return until && now >= *until; }
  [[nodiscard]] bool active(Time now) const { return now >= from && !over(now); }
  bool operator==(const Suspension&) const = default;
};

}  // namespace gpumend
