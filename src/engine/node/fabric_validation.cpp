// A node's side of the fabric: the faults that it is told of, and how the fabric vouches for it after a repair.

#include <algorithm>

#include "engine/link/care.h"

namespace gpumend {

void Lifecycle::fabric_signal(const Signal& signal) {
  if (!in(Stage::repairing) && !in(Stage::retired)) take_signals({signal}, worst_fault().has_value());
}

void Lifecycle::fabric_cleared(const Link& link) {
  const bool had_fault = worst_fault().has_value();
  const auto is_its = [&](const Signal& each) {
    return each.file == from_fabric && each.signature.starts_with("link-") && each.component.name == link.far.name;
  };
  bool cleared = std::erase_if(node_.signals, is_its) > 0 && had_fault;
  for (OpenFault& each : node_.faults) {  // a restart of the node may have wiped its signal
    const std::vector<Signal>& evidence = each.diagnosis.evidence;
    if (each.progress != OpenFault::Progress::unseen || evidence.empty() || !is_its(evidence.front())) continue;
    each.progress = OpenFault::Progress::cleared;
    cleared = true;
  }
  if (cleared) review(true);
}

// Whether the fabric has any say in this incident.
bool Lifecycle::fabric_judges() {
  const auto is_seen = [](const Link* each) { return observed(each->source); };
  return needs_sweep() ||
         (fleet_.settings.fabric.enabled && std::ranges::any_of(suspect_links(fleet_, whole_), is_seen));
}

// What only sweeps could find, only they can show gone.
bool Lifecycle::needs_sweep() {
  const Diagnosis& fault = incident().fault;
  return fleet_.settings.fabric.sweeps && std::ranges::any_of(fault.evidence, [](const Signal& each) {
           return each.file == from_fabric && each.signature.starts_with("collective-");
         });
}

// Called at each report once the node's own checks and its soak have passed.
bool Lifecycle::proven_in_fabric() {
  Fabric& fabric = fleet_.fabric;
  Validation& validation = incident().validation;
  if (!fabric_judges()) return true;
  if (validation.proof == FabricValidation::none) {
    validation.proof = FabricValidation::survey;
    validation.proof_since = now_;
    fabric.curious.insert(node_.name);
    fabric.hurry_survey();
  }
  if (fabric.surveyed_from < validation.proof_since) return false;
  for (const Link* link : suspect_links(fleet_, whole_)) {
    if (const Trouble* trouble = fabric.watch.trouble(link->id()); trouble != nullptr && !validation.requested) {
      if (!blocker_in_fabric(fleet_, whole_)) validation_failed(signal_for(*link, *trouble).text);
      return false;
    }
    if (link->state == LinkState::unseen && link->far.name == incident().fault.component.name) return false;
  }
  if (!needs_sweep() || fabric.passed_since(node_coverage(node_.name), validation.proof_since)) return true;
  if (incident().cordon.hold == CordonOwner::foreign) {
    log(HistoryKind::validation, "It cannot be swept under someone else's cordon, and will be once it is idle");
    return true;
  }
  if (validation.proof == FabricValidation::survey) {
    validation.proof = FabricValidation::reserve;
    live_.next_look = now_;
  }
  return false;
}

// The node is cordoned, and its status is fresh.
void Lifecycle::make_way_for_sweep() {
  Incident& open = incident();
  if (open.cordon.hold != CordonOwner::ours || blocker_to_planning(fleet_, whole_, now_)) return;
  if (open.validation.proof == FabricValidation::reserve) {
    node_.reserved = true;
    step_.effects.emplace_back(effect::Reserve{node_.name, begin_call(Call::Kind::reserve)});
  } else if (open.validation.proof == FabricValidation::lift && live_.status.reachable) {
    open.validation.proof = FabricValidation::sweep;
    open.cordon = {.reason = open.cordon.reason};
    log(HistoryKind::validation, "Reserved for gpumend's own sweeps, and so its cordon is lifted for them");
    lift_cordon(Call::Kind::lift);
  }
}

// Returns whether the status is as a sweep needs it.
bool Lifecycle::sweep_status() {
  if (live_.status.cordoned) {
    incident().validation.proof = FabricValidation::reserve;
    return false;
  }
  if (live_.status.reachable) fleet_.fabric.want(node_.name, "to validate " + node_.name.str(), now_);
  live_.next_look = now_ + (live_.status.reachable ? fleet_.settings.slowest_poll : fleet_.settings.fastest_poll);
  return true;
}

// The reservation ends only once the node is back, or under a cordon again.
void Lifecycle::tend_reservation() {
  if (!node_.reserved || live_.call || (only_observes(whole_) && node_.incident)) return;
  if (out_of_service(node_) && (incident().cordon.hold == CordonOwner::none ||
                                (in(Stage::validating) && incident().validation.proof >= FabricValidation::reserve)))
    return;
  if (now_ < live_.next_unreserve) return wake_by(live_.next_unreserve);
  live_.next_unreserve = now_ + fleet_.settings.slowest_poll;
  step_.effects.emplace_back(effect::Reserve{node_.name, begin_call(Call::Kind::unreserve), false});
  wake_by(live_.call.value_or(Call()).expires);
}

}  // namespace gpumend
