#include "engine/node/detector_requests.h"

#include "detect/diagnosis/root_cause.h"
#include "engine/requests.h"

namespace gpumend {

void DetectorRequests::take(RepairRequest request) {
  const RepairRequest* known = requests_.find(request);
  const auto asked = signature_asked(catalog(), request.asks);
  if (!asked) {
    request.state = RequestState::refused;
    request.outcome = asked.error().message;
  }
  const bool refused = request.state == RequestState::refused;
  const std::string why_not = refused ? request.outcome : why_ignore(request, **asked);
  if (known != nullptr) {
    // A request that still stands strikes once the mute, or whatever kept it out, has ended.
    if (known->state != RequestState::ignored || !known->standing() || !why_not.empty()) return;
    requests_.remove(request);
  }
  if (!why_not.empty() && !refused) request.state = RequestState::ignored;
  request.outcome = why_not;
  if (!requests_.add(request)) return;
  log_.write(HistoryKind::request,
             fmt::format("Asked by {} for {}: {}{}", request.channel, request.asks, request.reason,
                         why_not.empty() ? "" : fmt::format(". It is {}, since {}", request.state, why_not)),
             actor_of(request));
  if (!why_not.empty()) return;

  const Signal signal = signal_of(catalog(), request);
  // To ask for another test is not to say that a repair has failed.
  if (!has_incident() && request.asks == name_of(Action::validate)) attempts_.forget_signature(signal.signature);
  if (requests_.counts(request)) {
    // A request that arrives during an action is taken up when that ends.
    if (!in<phase::Repairing>()) triage_.take_signals({signal});
  } else if (!has_incident()) {
    Diagnosis fault = fault_named(reported_signature, signal.detail + ", which is unverified");
    fault.evidence.push_back({.signature = fault.signature, .text = signal.text});
    inquiry_.begin(std::move(fault),
                   fmt::format("the detector {} is trusted only to ask for a check", request.detector));
  }
}

std::string DetectorRequests::why_ignore(const RepairRequest& request, const Signature& asked) const {
  const DetectorTrust trust = requests_.trust_in(request.detector);
  if (trust == DetectorTrust::observe) return "the detector is only observed";
  if (!may_open_incident()) return "the mode is observe";
  if (in<phase::Retired>()) return "the node is retired";
  if (!takes_node_out(first_rung(asked))) return asked.name + " is no reason to take a node out";
  if (is_muted(asked.name)) return asked.name + " is muted";
  if (trust != DetectorTrust::check || has_incident()) return "";
  if (is_muted(reported_signature)) return fmt::format("{} is muted", reported_signature);
  return blocked(Intent::plan) ? "the node is to be left alone for now" : "";
}

void DetectorRequests::withdraw(const RepairRequest& given) {
  const RepairRequest* known = requests_.find(given);
  if (known == nullptr) return;
  const RepairRequest request = *known;
  requests_.remove(request);
  if (request.state != RequestState::accepted) return;
  log_.write(HistoryKind::request, fmt::format("No longer asks for {}", request.asks), actor_of(request));
  const bool had_fault = faults_.any_shows();
  const Signal signal = signal_of(catalog(), request);
  // An exporter shows only a GPU's last Xid, and nothing of one that is lost. Neither undoes what has happened.
  const Signature* named = catalog().find(request.asks);
  if (request.standing() && named != nullptr && named->component == ComponentKind::gpu &&
      named->verdict == Verdict::faulty)
    return;
  const auto is_its = [&](const Signal& each) { return detector_of(each) && same_kind(each, signal); };
  if (!signals_.remove_if(is_its)) return;
  requests_.raise();  // another may have asked for the same
  triage_.review(had_fault);
}

void DetectorRequests::take_all(const std::vector<RepairRequest>& seen) {
  for (const RepairRequest& request : seen) take(request);
  for (const RepairRequest& known : std::vector(record_.requests)) {
    if (known.on_the_node() && std::ranges::none_of(seen, [&](const auto& each) { return each.is(known); }))
      withdraw(known);
  }
}

}  // namespace gpumend
