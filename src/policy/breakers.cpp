#include "policy/breakers.h"

#include <utility>

#include "base/time_shift.h"

namespace gpumend {
namespace {

bool is_burst(std::size_t faults, const FailureDomain& domain, const Policy::Bursts& rule) {
  return faults >= rule.min_nodes && static_cast<double>(faults) * 100 >= rule.share * static_cast<double>(domain.size);
}

std::string_view suspect(ScopeKind kind) {
  switch (kind) {
    case ScopeKind::rack: return "the rack's power, cooling or cabling";
    case ScopeKind::network_switch: return "the switch";
    case ScopeKind::power_feed: return "the power feed";
    case ScopeKind::signature: return "one job, one change, or a bad rule";
    case ScopeKind::driver: return "that driver version";
    case ScopeKind::hall: return "the hall's power or cooling";
    default: return "something that the whole fleet shares";
  }
}

}  // namespace

Breakers::Breakers(std::vector<Breaker> open, std::uint64_t last_id) : last_id_(last_id) {
  for (Breaker& breaker : open) {
    for (const NodeName& node : breaker.nodes) charged_[node] = breaker.scope;
    const std::string scope = breaker.scope;
    open_.emplace(scope, std::move(breaker));
  }
}

void Breakers::remember(const NodeName& node, std::span<const FailureDomain> domains, Time time) {
  for (const std::string& scope : std::exchange(counted_in_[node], {})) windows_[scope].faults.erase(node);
  for (const FailureDomain& domain : domains) {
    Window& window = windows_[domain.scope];
    window.faults[node] = time;
    window.oldest = std::min(window.oldest, time);
    counted_in_[node].push_back(domain.scope);
  }
}

void Breakers::forget_before(Time start, Window& window) {
  if (window.oldest >= start) return;
  std::erase_if(window.faults, [&](const auto& fault) { return fault.second < start; });
  window.oldest = Time::max();
  for (const auto& [node, time] : window.faults) window.oldest = std::min(window.oldest, time);
}

void Breakers::record(const NodeName& node, std::vector<FailureDomain> domains, const Policy& policy, Time now) {
  std::ranges::sort(domains, {}, [](const FailureDomain& each) { return std::pair(each.size, each.kind); });
  remember(node, domains, now);
  for (const FailureDomain& domain : domains) forget_before(now - policy.breaker.window, windows_[domain.scope]);

  const Breaker* narrower = nullptr;
  for (std::span rest(domains); !rest.empty(); rest = rest.subspan(1)) {
    const FailureDomain& domain = rest.front();
    if (open_.contains(domain.scope)) {
      Breaker& breaker = edit(domain.scope);
      breaker.last_fault = now;
      breaker.quiet_at = now + policy.breaker.quiet;
      if (narrower == nullptr) {
        charge(node, domain.scope);
        narrower = &breaker;
      }
      continue;
    }
    const std::size_t faults = windows_[domain.scope].faults.size();
    const std::size_t explained = narrower == nullptr ? 0 : std::min(faults, narrower->nodes.size());
    if (is_burst(faults - explained, domain, policy.breaker) && try_to_open(rest, policy, now)) return;
  }
}

// `domains` is the candidate, followed by the wider ones.
bool Breakers::try_to_open(std::span<const FailureDomain> domains, const Policy& policy, Time now) {
  const FailureDomain& domain = domains.front();
  const auto wider =
      std::ranges::find_if(domains, [&](const FailureDomain& each) { return open_.contains(each.scope); });
  const std::string wider_scope = wider == domains.end() ? "" : wider->scope;
  const std::map<NodeName, Time>& faults = windows_[domain.scope].faults;
  std::map<std::string, std::size_t> shares;
  for (const auto& [node, time] : faults) {
    if (const auto charged = charged_.find(node); charged != charged_.end()) ++shares[charged->second];
  }
  const std::size_t in_wider = std::exchange(shares[wider_scope], 0);

  // A fault that another breaker explains is not counted again. But bursts under several breakers form one wider burst.
  std::size_t explained = 0;
  for (const auto& [scope, count] : shares) explained = std::max(explained, count);
  if (!is_burst(faults.size() - explained, domain, policy.breaker)) return false;

  // The first few faults of a burst can look wider than it turns out to be.
  if (wider != domains.end()) {
    const Breaker& early = open_.at(wider_scope);
    if (now - early.opened > policy.breaker.window || is_burst(early.nodes.size() - in_wider, *wider, policy.breaker)) {
      return false;
    }
    retire(wider_scope, domain.scope + " explains the burst better", now);
  }
  for (const auto& [scope, count] : shares) {
    if (count > 0 && count == open_.at(scope).nodes.size())
      retire(scope, "it is part of the burst in " + domain.scope, now);
  }
  trip(domain, policy, now);
  return true;
}

void Breakers::trip(const FailureDomain& domain, const Policy& policy, Time now) {
  const std::map<NodeName, Time>& faults = windows_[domain.scope].faults;
  open_[domain.scope] = {.id = ++last_id_,
                         .scope = domain.scope,
                         .cause = fmt::format("{} of {} nodes failed within {}; suspect {}", faults.size(), domain.size,
                                              format_duration(policy.breaker.window), suspect(domain.kind)),
                         .opened = now,
                         .last_fault = now,
                         .quiet_at = now + policy.breaker.quiet,
                         .page_at = now + policy.settle};
  changed_.insert(domain.scope);
  for (const auto& [node, time] : faults) {
    if (!charged_.contains(node)) charge(node, domain.scope);
  }
}

void Breakers::charge(const NodeName& node, const std::string& scope) {
  std::string& charged = charged_[node];
  if (!charged.empty() && charged != scope) edit(charged).nodes.erase(node);
  charged = scope;
  edit(scope).nodes.insert(node);
}

void Breakers::retire(const std::string& scope, std::string outcome, Time now) {
  Breaker breaker = std::move(open_.extract(scope).mapped());
  changed_.erase(scope);
  for (const NodeName& node : breaker.nodes) charged_.erase(node);
  breaker.state = BreakerState::closed;
  breaker.closed = now;
  breaker.outcome = std::move(outcome);
  closed_.push_back(std::move(breaker));
}

void Breakers::close(const std::string& scope, std::string outcome, Time now) {
  // The breaker's faults have been dealt with, so they must not open it or a wider one again.
  for (const NodeName& node : open_.at(scope).nodes) remember(node, {}, now);
  retire(scope, std::move(outcome), now);
}

void Breakers::shift_times(Duration by) {
  for (auto& [scope, breaker] : open_) {
    shift(by, breaker.opened, breaker.last_fault, breaker.quiet_at, breaker.page_at);
    changed_.insert(scope);
  }
  for (auto& [scope, window] : windows_) {
    shift(by, window.oldest);
    for (auto& [node, time] : window.faults) shift(by, time);
  }
}

const Breaker* Breakers::find(const std::string& scope) const {
  const auto found = open_.find(scope);
  return found == open_.end() ? nullptr : &found->second;
}

Breaker& Breakers::edit(const std::string& scope) {
  changed_.insert(scope);
  return open_.at(scope);
}

std::vector<Breaker> Breakers::take_changes() {
  std::vector<Breaker> changes = std::exchange(closed_, {});
  for (const std::string& scope : std::exchange(changed_, {})) changes.push_back(open_.at(scope));
  return changes;
}

}  // namespace gpumend
