#include "engine/fleet/budgets.h"

namespace gpumend {
namespace {

// The limits that one policy sets for the domain, or null.
const Policy::Budgets* limits_for(const Domain& domain, const PolicyInForce& in_force, const Policy& fleet_policy) {
  if (domain.kind == ScopeKind::fleet) return &fleet_policy.limits.fleet;
  if (domain.kind == ScopeKind::group) {
    const bool is_its = in_force.group != nullptr && scope_name(ScopeKind::group, in_force.group->name) == domain.scope;
    return is_its ? &in_force.group->budgets : nullptr;
  }
  const auto found = in_force.policy->limits.per.find(domain.kind);
  return found == in_force.policy->limits.per.end() ? nullptr : &found->second;
}

}  // namespace

bool Budgets::Member::is_in(std::string_view scope) const {
  return std::ranges::count(domains_, scope, &Domain::scope) > 0;
}

void Budgets::join(Member& member, std::span<const FailureDomain> domains) {
  for (const FailureDomain& each : domains) {
    Domain& domain = domains_.try_emplace(each.scope, Domain{{each.kind, each.scope}}).first->second;
    ++domain.size;
    domain.out += member.out_ ? 1 : 0;
    domain.repairing += member.repairing_ ? 1 : 0;
    member.domains_.push_back(&domain);
  }
}

void Budgets::leave(Member& member) {
  for (Domain* domain : std::exchange(member.domains_, {})) {
    --domain->size;
    domain->out -= member.out_ ? 1 : 0;
    domain->repairing -= member.repairing_ ? 1 : 0;
  }
}

void Budgets::drop_empty_domains() {
  std::erase_if(domains_, [](const auto& each) { return each.second.size == 0; });
}

void Budgets::count(Member& member, bool out, bool repairing) {
  for (Domain* domain : member.domains_) {
    domain->out = domain->out + (out ? 1 : 0) - (member.out_ ? 1 : 0);
    domain->repairing = domain->repairing + (repairing ? 1 : 0) - (member.repairing_ ? 1 : 0);
  }
  member.out_ = out;
  member.repairing_ = repairing;
}

void Budgets::begin_repair(std::uint64_t fault, std::vector<std::string> scopes) {
  other_repairs_[fault] = std::move(scopes);
}

void Budgets::end_repair(std::uint64_t fault) { other_repairs_.erase(fault); }

const Domain* Budgets::find(std::string_view scope) const {
  const auto found = domains_.find(scope);
  return found == domains_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Budgets::scopes() const {
  std::vector<std::string_view> all;
  all.reserve(domains_.size());
  for (const auto& [scope, domain] : domains_) all.push_back(scope);
  return all;
}

std::size_t Budgets::used(BudgetKind kind, const Domain& domain) const {
  if (kind == BudgetKind::out_of_service) return domain.out;
  const auto is_here = [&](const auto& repair) { return std::ranges::count(repair.second, domain.scope) > 0; };
  return domain.repairing + static_cast<std::size_t>(std::ranges::count_if(other_repairs_, is_here));
}

std::vector<FullDomain> Budgets::full(BudgetKind kind, std::span<const Domain* const> domains,
                                      std::span<const PolicyInForce> policies, const Policy& fleet_policy,
                                      std::size_t uncounted) const {
  std::vector<FullDomain> found;
  for (const Domain* domain : domains) {
    std::optional<std::size_t> allowed;
    for (const PolicyInForce& each : policies) {
      const Policy::Budgets* limits = limits_for(*domain, each, fleet_policy);
      if (limits == nullptr) continue;
      const auto& budget = kind == BudgetKind::out_of_service ? limits->out_of_service : limits->concurrent_repairs;
      if (budget) allowed = std::min(budget->of(domain->size), allowed.value_or(SIZE_MAX));
    }
    if (allowed && used(kind, *domain) >= *allowed + uncounted)
      found.push_back({domain, *allowed, used(kind, *domain)});
  }
  return found;
}

}  // namespace gpumend
