#pragma once

#include <map>
#include <span>
#include <vector>

#include "model/scope.h"
#include "policy/policy.h"

namespace gpumend {

// A scope that a faulty node is in, and how many nodes it has.
struct FailureDomain {
  ScopeKind kind = ScopeKind::fleet;
  std::string scope;
  std::size_t size = 0;
};

// Notices bursts of faults, and charges each to the narrowest domain that explains it.
class Breakers {
 public:
  Breakers() = default;
  Breakers(std::vector<Breaker> open, std::uint64_t last_id);

  // Counts a fault that an earlier run already judged.
  void remember(const NodeName& node, std::span<const FailureDomain> domains, Time time);
  // Counts a new fault, which may open a breaker, join one, or show that one was too wide or too narrow.
  void record(const NodeName& node, std::vector<FailureDomain> domains, const Policy& policy, Time now);
  void close(const std::string& scope, std::string outcome, Time now);
  // Call it when the clock has been set forward or back by this much.
  void shift_times(Duration by);

  [[nodiscard]] const Breaker* find(const std::string& scope) const;
  // For changing its canary or its paging.
  [[nodiscard]] Breaker& edit(const std::string& scope);
  [[nodiscard]] const std::map<std::string, Breaker>& open() const { return open_; }
  [[nodiscard]] std::uint64_t last_id() const { return last_id_; }

  // The breakers that changed since the last call, as they now are.
  [[nodiscard]] std::vector<Breaker> take_changes();

 private:
  struct Window {
    std::map<NodeName, Time> faults;
    Time oldest = Time::max();  // no later than any of them
  };

  void forget_before(Time start, Window& window);
  void charge(const NodeName& node, const std::string& scope);
  [[nodiscard]] bool try_to_open(std::span<const FailureDomain> domains, const Policy& policy, Time now);
  void trip(const FailureDomain& domain, const Policy& policy, Time now);
  void retire(const std::string& scope, std::string outcome, Time now);

  std::map<std::string, Breaker> open_;
  std::map<std::string, Window> windows_;
  std::map<NodeName, std::string> charged_;
  std::map<NodeName, std::vector<std::string>> counted_in_;
  std::set<std::string> changed_;
  std::vector<Breaker> closed_;
  std::uint64_t last_id_ = 0;
};

}  // namespace gpumend
