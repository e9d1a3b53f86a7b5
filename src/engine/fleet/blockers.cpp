#include "engine/fleet/blockers.h"

#include "base/text.h"

namespace gpumend {
namespace {

// The checks of one intent. Each gives its reason to wait, or none.
class Checks {
 public:
  Checks(Intent intent, const TargetView& target, const Safeguards& safeguards)
      : target_(target), footprint_(target.footprint(intent)), safeguards_(safeguards) {}

  [[nodiscard]] std::optional<Blocker> to_leave_service() const {
    if (auto mode = observed()) return mode;
    if (auto pause = suspended(SuspensionKind::pause)) return pause;
    if (auto veto = target_.veto(Intent::leave_service)) return veto;
    if (footprint_.overridden) return std::nullopt;
    if (auto window = suspended(SuspensionKind::maintenance); window && !footprint_.faulty) return window;
    if (auto breaker = signature_breaker()) return breaker;
    return no_room(BudgetKind::out_of_service, footprint_.out_on_host);
  }

  // Under any other breaker a faulty node should still get no new jobs. Under a signature's, the rule is the suspect.
  [[nodiscard]] std::optional<Blocker> to_cordon() const {
    if (auto pause = suspended(SuspensionKind::pause)) return pause;
    return footprint_.overridden ? std::nullopt : signature_breaker();
  }

  [[nodiscard]] std::optional<Blocker> to_plan() const {
    if (auto held = left_alone()) return held;
    if (auto veto = target_.veto(Intent::plan)) return veto;
    if (footprint_.overridden) return std::nullopt;
    if (auto window = suspended(SuspensionKind::maintenance)) return window;
    if (auto mute = footprint_.held_by_mute ? muted() : std::nullopt) return mute;
    if (auto breaker = footprint_.ignores_breakers ? std::nullopt : any_breaker()) return breaker;
    return target_.delay(Intent::plan);
  }

  [[nodiscard]] std::optional<Blocker> to_act() const {
    if (auto held = to_plan()) return held;
    if (auto veto = target_.veto(Intent::act)) return veto;
    if (footprint_.overridden) return std::nullopt;
    if (!safeguards_.domains_known) return Blocker{"the scheduler to give the failure domains"};
    if (auto mute = muted()) return mute;
    if (auto delay = target_.delay(Intent::act)) return delay;
    return footprint_.counted ? std::nullopt : no_room(BudgetKind::concurrent_repairs, 0);
  }

  // Of all that `to_act` checks, only these can begin to hold once the repair has its place.
  [[nodiscard]] std::optional<Blocker> to_keep_acting() const {
    if (auto held = to_plan()) return held;
    if (auto veto = target_.veto(Intent::keep_acting)) return veto;
    return footprint_.overridden ? std::nullopt : muted();
  }

  [[nodiscard]] std::optional<Blocker> to_release() const {
    if (auto exclusion = suspended(SuspensionKind::exclusion); exclusion && !footprint_.overridden) return exclusion;
    return target_.veto(Intent::release);
  }

  [[nodiscard]] std::optional<Blocker> to_make_room() const {
    if (auto held = left_alone()) return held;
    return target_.veto(Intent::release);
  }

  // This is no repair of the target, so no override reaches it.
  [[nodiscard]] std::optional<Blocker> to_disturb() const {
    if (auto held = left_alone()) return held;
    return suspended(SuspensionKind::maintenance);
  }

  // gpumend does nothing to it, and a window may have been booked for this very work.
  [[nodiscard]] std::optional<Blocker> to_share_ticket() const { return suspended(SuspensionKind::exclusion); }

  [[nodiscard]] std::optional<Blocker> to_take_guest() const {
    if (auto held = to_disturb()) return held;
    return any_breaker();
  }

 private:
  // No override passes these.
  [[nodiscard]] std::optional<Blocker> left_alone() const {
    if (auto mode = observed()) return mode;
    if (auto exclusion = suspended(SuspensionKind::exclusion)) return exclusion;
    return suspended(SuspensionKind::pause);
  }

  [[nodiscard]] std::optional<Blocker> observed() const {
    if (footprint_.release_requested) return std::nullopt;
    for (const auto& [policy, group] : footprint_.policies) {
      if (!policy->observes()) continue;
      return Blocker{fmt::format("{} to leave the mode observe", group == nullptr ? "the fleet" : group->name),
                     std::nullopt, Blocker::Kind::observe};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Blocker> suspended(SuspensionKind kind) const {
    const Suspension* order = suspension_over(footprint_, kind, safeguards_.holds, safeguards_.now);
    if (order == nullptr) return std::nullopt;
    return Blocker{fmt::format("the end of {}'s {} of {}{}", order->actor, kind, order->scope,
                               order->reason.empty() ? "" : " (" + order->reason + ")"),
                   order->until, Blocker::Kind::hold};
  }

  [[nodiscard]] std::optional<Blocker> muted() const {
    const Mute* mute = safeguards_.holds.mute_of(footprint_.signature, safeguards_.now);
    if (mute == nullptr) return std::nullopt;
    return Blocker{fmt::format("{}the end of {}'s mute of {}", footprint_.node != nullptr ? "a release, or " : "",
                               mute->actor, mute->signature),
                   mute->until, Blocker::Kind::hold};
  }

  // A breaker lets its one trial repair pass.
  [[nodiscard]] std::optional<Blocker> breaker_of(const std::string& scope) const {
    const Breaker* breaker = safeguards_.breakers.find(scope);
    if (breaker == nullptr || (footprint_.node != nullptr && breaker->canary == *footprint_.node)) return std::nullopt;
    return Blocker{fmt::format("the breaker {} to close ({})", scope, breaker->cause), std::nullopt,
                   Blocker::Kind::breaker};
  }

  [[nodiscard]] std::optional<Blocker> signature_breaker() const {
    if (safeguards_.breakers.open().empty() || footprint_.signature.empty()) return std::nullopt;
    return breaker_of(scope_name(ScopeKind::signature, footprint_.signature));
  }

  [[nodiscard]] std::optional<Blocker> any_breaker() const {
    for (const Domain* domain : footprint_.domains) {
      if (auto breaker = breaker_of(domain->scope)) return breaker;
    }
    for (const std::string& scope : footprint_.devices) {
      if (auto breaker = breaker_of(scope)) return breaker;
    }
    return signature_breaker();
  }

  [[nodiscard]] std::optional<Blocker> no_room(BudgetKind kind, std::size_t uncounted) const {
    const std::vector<FullDomain> full =
        safeguards_.budgets.full(kind, footprint_.domains, footprint_.policies, safeguards_.fleet_policy, uncounted);
    if (full.empty()) return std::nullopt;
    const auto& [domain, allowed, used] = full.front();
    return Blocker{fmt::format("room: {} allows {} in {}, which has {}", kind,
                               counted(allowed, kind == BudgetKind::out_of_service ? "node" : "repair"),
                               domain->kind == ScopeKind::fleet ? "the fleet" : domain->scope, used),
                   std::nullopt, Blocker::Kind::budget};
  }

  const TargetView& target_;
  Footprint footprint_;
  const Safeguards& safeguards_;
};

// A target that is no more than its footprint.
class BareView final : public TargetView {
 public:
  explicit BareView(const Footprint& footprint) : footprint_(footprint) {}

  [[nodiscard]] Footprint footprint(Intent) const override { return footprint_; }
  [[nodiscard]] std::optional<Blocker> veto(Intent) const override { return std::nullopt; }
  [[nodiscard]] std::optional<Blocker> delay(Intent) const override { return std::nullopt; }

 private:
  Footprint footprint_;
};

}  // namespace

std::string describe(const Blocker& blocker) {
  return blocker.until ? blocker.what + ", until " + format_time(*blocker.until) : blocker.what;
}

std::optional<Blocker> blocker(Intent intent, const TargetView& target, const Safeguards& safeguards) {
  const Checks checks(intent, target, safeguards);
  switch (intent) {
    case Intent::leave_service: return checks.to_leave_service();
    case Intent::cordon: return checks.to_cordon();
    case Intent::plan: return checks.to_plan();
    case Intent::act: return checks.to_act();
    case Intent::keep_acting: return checks.to_keep_acting();
    case Intent::make_room: return checks.to_make_room();
    case Intent::reconnect:  // it undoes gpumend's own change, so no breaker or budget holds it back
    case Intent::sweep:
    case Intent::share_repair: return checks.to_disturb();
    case Intent::share_ticket: return checks.to_share_ticket();
    case Intent::take_guest: return checks.to_take_guest();
    case Intent::release: break;
  }
  return checks.to_release();
}

std::optional<Blocker> blocker(Intent intent, const Footprint& footprint, const Safeguards& safeguards) {
  return blocker(intent, BareView(footprint), safeguards);
}

const Suspension* suspension_over(const Footprint& footprint, SuspensionKind kind, const Holds& holds, Time time) {
  if (!holds.has_suspensions()) return nullptr;
  std::vector<std::string_view> scopes(footprint.devices.begin(), footprint.devices.end());
  for (const Domain* domain : footprint.domains) scopes.push_back(domain->scope);
  const std::string own = footprint.node != nullptr ? scope_name(ScopeKind::node, footprint.node->str()) : "";
  if (!own.empty()) scopes.push_back(own);
  return holds.in_force(kind, scopes, time);
}

}  // namespace gpumend
