#include "engine/link/link_view.h"

#include "engine/link/port_ladder.h"
#include "engine/link/sweep_rules.h"
#include "engine/link/symptoms.h"

namespace gpumend {
namespace {

std::string waiting_to_validate(const Fleet& fleet, const LinkIncident& fault, Time now) {
  if (fault.disabled) {
    if (const auto held = blocker(Intent::reconnect, fleet, fault, now)) return describe(*held);
    return "its port to be enabled" + (fault.enable_failure.empty() ? "" : ", which failed: " + fault.enable_failure);
  }
  if (is_disabled_by_others(fleet.fabric, fault))
    return "a person to enable its port, which gpumend has no record of disabling";
  if (!fault.sound_since) return "a survey that shows it sound";
  if (fault.validation()->fabric != FabricValidation::sweep) return "its counters to stay quiet";
  const std::optional<std::string> why_not = why_no_sweeps(fleet, now);
  return "a sweep across it, " + (why_not ? "but " + *why_not : "on idle nodes");
}

}  // namespace

std::optional<Blocker> blocker(Intent intent, const Fleet& fleet, const LinkIncident& fault, Time now) {
  return blocker(intent, LinkView(fleet, fault), fleet.safeguards(now));
}

std::string waiting_for(const Fleet& fleet, const LinkIncident& fault, Time now) {
  if (fault.closed) return "";
  if (only_observes(fleet.settings.policy, fault) && !fault.in<phase::Repairing, phase::Ticketed>())
    return fmt::format("a person, because the mode is observe. 'gpumend fabric dismiss {}' closes it", fault.id);
  if (fault.validation() != nullptr) return waiting_to_validate(fleet, fault, now);
  if (fault.in<phase::Ticketed>() && fault.ticket)
    return fmt::format("a technician to finish ticket {}", fault.ticket->id);
  if (fault.in<phase::Repairing>() && fault.repair) return fmt::format("its {}", fault.repair->action);
  if (is_unseen(fleet.fabric, fault)) return "a survey that reaches the link";
  if (fault.in<phase::AwaitingApproval>() && fault.repair)
    return fmt::format("a person to approve or reject repair {}", fault.repair->id);
  const auto held = blocker(fault.in<phase::Draining>() ? Intent::act : Intent::plan, fleet, fault, now);
  return held ? describe(*held) : "a survey of the fabric";
}

bool LinkView::would_change_port() const {
  return fault_.repair.has_value() || (fault_.before_acting() && rung_for(fleet_, fault_).action != Action::ticket);
}

std::vector<std::string> LinkView::switches() const {
  return fault_.link ? std::vector{fault_.link->near.device, fault_.link->far.device} : fault_.switches;
}

std::set<std::string> LinkView::scopes_behind() const {
  std::set<std::string> scopes{scope_name(ScopeKind::fleet)};
  for (const NodeName& name : nodes_behind(fleet_.fabric, fault_)) {
    if (const auto node = fleet_.nodes.find(name); node != fleet_.nodes.end()) {
      for (const Domain* domain : node->second.budget.domains()) scopes.insert(domain->scope);
    } else {
      for (std::string& scope : fleet_.scopes_around(name)) scopes.insert(std::move(scope));
    }
  }
  return scopes;
}

Footprint LinkView::footprint(Intent intent) const {
  devices_ = {scope_name(ScopeKind::fleet)};
  if (intent == Intent::release) return {.devices = devices_};

  for (const std::string& each : switches()) {
    devices_.push_back(scope_name(ScopeKind::network_switch, each));
    devices_.push_back(scope_name(ScopeKind::node, each));  // a person may name a switch as they would a node
  }
  if (intent != Intent::reconnect && !would_change_port())
    return {.devices = devices_, .signature = fault_.signature, .ignores_breakers = true, .held_by_mute = true};

  domains_.clear();
  for (const std::string& scope : scopes_behind()) {
    if (const Domain* domain = fleet_.budgets.find(scope)) {
      domains_.push_back(domain);
    } else {
      devices_.push_back(scope);
    }
  }
  // People may be at work in the rack where one of its switches stands.
  for (const std::string& each : switches()) {
    if (const auto name = NodeName::parse(each))
      std::ranges::move(fleet_.scopes_around(*name), std::back_inserter(devices_));
  }
  policies_ = policies_for(fleet_, fault_);
  return {.domains = domains_,
          .devices = devices_,
          .policies = policies_,
          .signature = fault_.signature,
          .release_requested = fault_.release_requested(),
          .held_by_mute = true};
}

std::optional<Blocker> LinkView::veto(Intent intent) const {
  const Fabric& fabric = fleet_.fabric;
  if (intent == Intent::plan && would_change_port()) {
    for (const std::string& each : switches()) {
      if (fabric.incidents.suspects().contains(each)) return Blocker{"the repair of the switch " + each};
    }
  }
  if (intent != Intent::act) return std::nullopt;
  // Ports change one at a time, and only a survey that began after the last change shows what capacity is left.
  const auto is_changing = [](const auto& each) { return each.second.template in<phase::Repairing>(); };
  if (std::ranges::any_of(fabric.incidents.open(), is_changing)) return Blocker{"the repair of another port to end"};
  return fabric.surveys.shows_last_port_change() ? std::nullopt : std::optional(Blocker{"a survey of the fabric"});
}

}  // namespace gpumend
