#pragma once

#include <map>
#include <span>

#include "engine/fleet/strictest.h"
#include "policy/breakers.h"

namespace gpumend {

// A scope of the inventory or the policy, such as a rack, with how many of its nodes are out and being repaired.
struct Domain : FailureDomain {
  std::size_t out = 0;
  std::size_t repairing = 0;
};

// The two limits of the policy.
enum class BudgetKind : std::uint8_t { out_of_service, concurrent_repairs };
constexpr auto names_of(BudgetKind) { return words("out_of_service", "concurrent_repairs"); }

// A domain that has used up one of its limits.
struct FullDomain {
  const Domain* domain = nullptr;
  std::size_t allowed = 0;
  std::size_t used = 0;
};

// Counts the nodes of every domain, and says where the policy's limits leave no room. Breakers take the sizes of
// domains from here too, so that the two cannot disagree.
class Budgets {
 public:
  // One node's part in the counts. The node keeps it, and only Budgets changes it.
  class Member {
   public:
    [[nodiscard]] std::span<const Domain* const> domains() const { return domains_; }
    [[nodiscard]] bool is_in(std::string_view scope) const;
    [[nodiscard]] bool out() const { return out_; }
    [[nodiscard]] bool repairing() const { return repairing_; }

   private:
    friend class Budgets;
    std::vector<Domain*> domains_;
    bool out_ = false;
    bool repairing_ = false;
  };

  void join(Member& member, std::span<const FailureDomain> domains);
  void leave(Member& member);
  // Forgets the domains that have no member.
  void drop_empty_domains();
  void count(Member& member, bool out, bool repairing);

  // A repair of something that is no node, such as a link, counts once in each of these scopes while it runs. `fault`
  // names it.
  void begin_repair(std::uint64_t fault, std::vector<std::string> scopes);
  void end_repair(std::uint64_t fault);

  [[nodiscard]] const Domain* find(std::string_view scope) const;
  [[nodiscard]] std::vector<std::string_view> scopes() const;

  // Those of `domains` that have no room for one more, under the strictest of `policies`. The fleet's own limits always
  // come from `fleet_policy`. `uncounted` of the members that are out or repairing are left out of the count.
  [[nodiscard]] std::vector<FullDomain> full(BudgetKind kind, std::span<const Domain* const> domains,
                                             std::span<const PolicyInForce> policies, const Policy& fleet_policy,
                                             std::size_t uncounted = 0) const;

 private:
  [[nodiscard]] std::size_t used(BudgetKind kind, const Domain& domain) const;

  std::map<std::string, Domain, std::less<>> domains_;
  std::map<std::uint64_t, std::vector<std::string>> other_repairs_;
};

}  // namespace gpumend
