#include "engine/link/link_view.h"

#include <ranges>

#include "engine/link/port_ladder.h"
#include "engine/link/symptoms.h"

namespace gpumend {
namespace {

std::string waiting_to_validate(const Fleet& fleet, const LinkIncident& fault, Time now) {
  if (fault.disabled) {
    if (const auto held = blocker(Intent::reconnect, fleet, fault, now)) return describe(*held);
    return "its port to be enabled" + (fault.enable_failure.empty() ? "" : ", which failed: " + fault.enable_failure);
  }
  if (!fault.sound_since) return "a survey that shows it sound";
  return fault.validation()->fabric == FabricValidation::sweep ? "a sweep across it, on idle nodes"
                                                               : "its counters to stay quiet";
}

}  // namespace

std::optional<Blocker> blocker(Intent intent, const Fleet& fleet, const LinkIncident& fault, Time now) {
  return blocker(intent, LinkView(fleet, fault), fleet.safeguards(now));
}

std::string waiting_for(const Fleet& fleet, const LinkIncident& fault, Time now) {
  if (fault.closed) return "";
  if (fleet.settings.policy.observes()) return "a person, because the mode is observe";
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

std::vector<const Domain*> LinkView::domains_behind() const {
  std::map<std::string_view, const Domain*> by_scope;
  if (const Domain* whole = fleet_.budgets.find(scope_name(ScopeKind::fleet))) by_scope.emplace(whole->scope, whole);
  for (const NodeName& name : nodes_behind(fleet_.fabric, fault_)) {
    const auto node = fleet_.nodes.find(name);
    if (node == fleet_.nodes.end()) continue;
    for (const Domain* domain : node->second.budget.domains()) by_scope.emplace(domain->scope, domain);
  }
  const auto domains = std::views::values(by_scope);
  return {domains.begin(), domains.end()};
}

Footprint LinkView::footprint(Intent intent) const {
  devices_ = {scope_name(ScopeKind::fleet)};
  if (intent == Intent::release) return {.devices = devices_};
  if (intent == Intent::reconnect) {
    policies_ = policies_for(fleet_, fault_);
    return {.devices = devices_, .policies = policies_};
  }

  for (const std::string& each : switches()) {
    devices_.push_back(scope_name(ScopeKind::network_switch, each));
    devices_.push_back(scope_name(ScopeKind::node, each));  // a person may name a switch as they would a node
  }
  Footprint footprint{
      .devices = devices_, .signature = fault_.signature, .ignores_breakers = true, .held_by_mute = true};
  if (!would_change_port()) return footprint;
  domains_ = domains_behind();
  policies_ = policies_for(fleet_, fault_);
  footprint.domains = domains_;
  footprint.policies = policies_;
  footprint.ignores_breakers = false;
  return footprint;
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
