#include "engine/node/fabric_validator.h"

#include "engine/node/node_links.h"

namespace gpumend {

bool FabricValidator::has_a_say() const {
  const auto is_seen = [](const Link* each) { return observed(each->source); };
  return needs_sweep() || (settings().fabric.enabled && std::ranges::any_of(suspect_links(fleet_, node_), is_seen));
}

bool FabricValidator::needs_sweep() const {
  const Diagnosis& fault = incident().fault;
  return settings().fabric.sweeps && std::ranges::any_of(fault.evidence, [](const Signal& each) {
           return each.file == from_fabric && each.signature.starts_with("collective-");
         });
}

void FabricValidator::forget_old_readings() {
  for (const Link* link : suspect_links(fleet_, node_)) {
    watch_.forget(link->id());
    optics_.forget(*link);
  }
}

void FabricValidator::ask_for_survey_if_awaited() {
  if (!awaits_survey(fleet_, node_) || surveys_.under_way().value_or(PendingCall()).made >= incident().opened) return;
  optics_.want(name());
  surveys_.hurry();
}

ValidationResult FabricValidator::judge() {
  if (!has_a_say()) return ValidationResult::passed("");
  phase::Validating& validation = case_.validation();
  if (validation.fabric == FabricValidation::none) {
    validation.fabric = FabricValidation::survey;
    validation.fabric_since = now_;
    optics_.want(name());
    surveys_.hurry();
  }
  if (surveys_.surveyed_from() < validation.fabric_since) return {};

  for (const Link* link : suspect_links(fleet_, node_)) {
    if (const Trouble* trouble = watch_.trouble(link->id()); trouble != nullptr && !validation.requested) {
      const bool switch_is_suspect = blocker_in_fabric(fleet_, node_).has_value();
      return switch_is_suspect ? ValidationResult() : ValidationResult::failed(signal_for(*link, *trouble).text);
    }
    if (link->state == LinkState::unseen && link->far.name == incident().fault.component.name) return {};
  }
  if (!needs_sweep() || fleet_.fabric.coverage.passed_since(node_coverage(name()), validation.fabric_since))
    return ValidationResult::passed("");
  if (incident().cordon.is_foreign()) {
    log_.write(HistoryKind::validation, "It cannot be swept under someone else's cordon, and will be once it is idle");
    return ValidationResult::passed("");
  }
  if (validation.fabric == FabricValidation::survey) {
    validation.fabric = FabricValidation::reserve;
    scheduler_.read_at(now_);
  }
  return {};
}

void FabricValidator::make_way_for_sweep() {
  if (!incident().cordon.is_ours() || blocked(Intent::plan)) return;
  phase::Validating& validation = case_.validation();
  if (validation.fabric == FabricValidation::reserve) {
    cordoning_.reserve();
  } else if (validation.fabric == FabricValidation::lift && status().reachable) {
    validation.fabric = FabricValidation::sweep;
    case_.edit().cordon = Cordon(incident().cordon.reason());
    log_.write(HistoryKind::validation, "Reserved for gpumend's own sweeps, and so its cordon is lifted for them");
    cordoning_.lift(Call::Kind::uncordon_for_sweep);
  }
}

bool FabricValidator::wait_for_sweep() {
  if (status().cordoned) {
    case_.validation().fabric = FabricValidation::reserve;
    return false;
  }
  if (status().reachable) sweeps_.want(name(), "to validate " + name().str(), now_);
  scheduler_.read_at(now_ + (status().reachable ? settings().slowest_poll : settings().fastest_poll));
  return true;
}

void FabricValidator::node_returned() {
  const phase::Validating& validation = case_.validation();
  const Time since = validation.fabric == FabricValidation::none ? now_ : validation.fabric_since;
  if (settings().fabric.sweeps && incident().fault.component.kind == ComponentKind::network &&
      !fleet_.fabric.coverage.passed_since(node_coverage(name()), since)) {
    sweeps_.want(name(), "after the repair of " + name().str(), now_);
  } else {
    sweeps_.no_longer_want(name());
  }
}

}  // namespace gpumend
