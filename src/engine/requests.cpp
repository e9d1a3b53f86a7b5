// A detector's request is a signal. It passes the same gates, budgets and breakers as one from the node itself, and
// the trust in the detector decides how far it gets without a person.

#include "engine/requests.h"

#include "detect/diagnosis/root_cause.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// Begins the `file` of a detector's signals, and the actor of its entries.
constexpr std::string_view from_detector = "detector:";
constexpr std::size_t max_requests = 64;

std::string actor_of(const RepairRequest& request) { return std::string(from_detector) + request.detector; }

DetectorTrust trust_in(const Fleet& fleet, std::string_view detector) {
  const auto found = fleet.settings.detectors.find(std::string(detector));
  return found == fleet.settings.detectors.end() ? DetectorTrust::observe : found->second;
}

Signal signal_of(const Catalog& catalog, const RepairRequest& request) {
  const Signature* signature = signature_asked(catalog, request.asks).value_or(catalog.find(reported_signature));
  Signal signal{.signature = signature->name,
                .component = {.kind = signature->component, .name = signature->part},
                .file = actor_of(request),
                .text = fmt::format("{} asks for {}: {}", request.detector, request.asks, request.reason),
                .detail = fmt::format("{} says '{}'", request.detector, printable(request.reason, 200))};
  if (request.gpu) signal.component = {.kind = ComponentKind::gpu, .pci = request.gpu};
  return signal;
}

// Whether its signal is meant to be among the node's.
bool counts(const Fleet& fleet, const RepairRequest& request) {
  return request.state == RequestState::accepted && trust_in(fleet, request.detector) >= DetectorTrust::approve;
}

}  // namespace

Result<const Signature*> signature_asked(const Catalog& catalog, std::string_view asks) {
  if (const Signature* requested = catalog.find(fmt::format("requested-{}", asks))) return requested;
  const Signature* named = catalog.find(asks);
  if (named != nullptr && std::ranges::none_of(named->ladder, on_a_port)) return named;
  std::vector<std::string_view> actions;
  for (const std::string_view action : names_of(Action{})) {
    if (catalog.find(fmt::format("requested-{}", action)) != nullptr) actions.push_back(action);
  }
  return fail("'{}' is neither an action on a node nor a signature; {}", printable(asks, 63),
              suggestion(asks, actions));
}

bool comes_from_detectors(const Diagnosis& fault) {
  const auto is_request = [](const Signal& each) { return each.file.starts_with(from_detector); };
  return !fault.evidence.empty() && std::ranges::all_of(fault.evidence, is_request);
}

void Lifecycle::requested(RepairRequest request) {
  const auto known = std::ranges::find_if(node_.requests, [&](const auto& each) { return each.is(request); });
  const auto asked = signature_asked(*fleet_.catalog, request.asks);
  if (!asked) {
    request.state = RequestState::refused;
    request.outcome = asked.error().message;
  }
  const bool refused = request.state == RequestState::refused;
  const std::string why_not = refused ? request.outcome : why_ignore(request, **asked);
  if (known != node_.requests.end()) {
    // One that still stands strikes once the mute, or whatever kept it out, has ended.
    if (known->state != RequestState::ignored || !known->standing() || !why_not.empty()) return;
    node_.requests.erase(known);
  }
  if (node_.requests.size() >= max_requests) {
    const auto old = std::ranges::find_if(node_.requests, [](const RepairRequest& each) {
      return each.state != RequestState::accepted && !each.on_the_node();
    });
    if (old == node_.requests.end()) return;
    node_.requests.erase(old);
  }
  if (!why_not.empty() && !refused) request.state = RequestState::ignored;
  request.outcome = why_not;
  node_.requests.push_back(request);
  log(HistoryKind::request,
      fmt::format("Asked by {} for {}: {}{}", request.channel, request.asks, request.reason,
                  why_not.empty() ? "" : fmt::format(". It is {}, since {}", request.state, why_not)),
      actor_of(request));
  if (!why_not.empty()) return;

  const Signal signal = signal_of(*fleet_.catalog, request);
  // To ask for another test is not to say that a repair has failed.
  if (!node_.incident && request.asks == name_of(Action::validate))
    std::erase_if(node_.attempts, [&](const Attempt& each) { return each.signature == signal.signature; });
  if (counts(fleet_, request)) {
    // One that arrives during an action is taken up when that ends.
    if (!in(Stage::repairing)) take_signals({signal}, worst_fault().has_value());
  } else if (!node_.incident) {
    Diagnosis fault = fault_named(reported_signature, signal.detail + ", which is unverified");
    fault.evidence.push_back({.signature = fault.signature, .text = signal.text});
    begin_inquiry(std::move(fault),
                  fmt::format("the detector {} is trusted only to ask for a check", request.detector));
  }
}

std::string Lifecycle::why_ignore(const RepairRequest& request, const Signature& asked) const {
  const DetectorTrust trust = trust_in(fleet_, request.detector);
  if (trust == DetectorTrust::observe) return "the detector is only observed";
  if (policy_.mode == Mode::observe) return "the mode is observe";
  if (in(Stage::retired)) return "the node is retired";
  if (!takes_node_out(first_rung(asked))) return asked.name + " is no reason to take a node out";
  if (fleet_.mute(asked.name, now_) != nullptr) return asked.name + " is muted";
  if (trust != DetectorTrust::check || node_.incident) return "";
  if (fleet_.mute(reported_signature, now_) != nullptr) return fmt::format("{} is muted", reported_signature);
  return blocker_to_planning(fleet_, whole_, now_) ? "the node is to be left alone for now" : "";
}

void Lifecycle::withdraw(const RepairRequest& given) {
  const auto known = std::ranges::find_if(node_.requests, [&](const auto& each) { return each.is(given); });
  if (known == node_.requests.end()) return;
  const RepairRequest request = std::move(*known);
  node_.requests.erase(known);
  if (request.state != RequestState::accepted) return;
  log(HistoryKind::request, fmt::format("No longer asks for {}", request.asks), actor_of(request));
  const bool had_fault = worst_fault().has_value();
  const Signal signal = signal_of(*fleet_.catalog, request);
  // An exporter shows only a GPU's last Xid, and nothing of one that is lost. Neither undoes what has happened.
  const Signature* named = fleet_.catalog->find(request.asks);
  if (request.standing() && named != nullptr && named->component == ComponentKind::gpu &&
      named->verdict == Verdict::faulty)
    return;
  const auto is_its = [&](const Signal& each) {
    return each.file.starts_with(from_detector) && same_kind(each, signal);
  };
  if (std::erase_if(node_.signals, is_its) == 0) return;
  raise_requests();  // another may have asked for the same
  review(had_fault);
}

void Lifecycle::requests_seen(const std::vector<RepairRequest>& seen) {
  for (const RepairRequest& request : seen) requested(request);
  for (const RepairRequest& known : std::vector(node_.requests)) {
    if (known.on_the_node() && std::ranges::none_of(seen, [&](const auto& each) { return each.is(known); }))
      withdraw(known);
  }
}

// Puts back the signals of the requests that no repair has answered.
void Lifecycle::raise_requests() {
  for (const RepairRequest& request : node_.requests) {
    if (!counts(fleet_, request) || request.served) continue;
    const Signal signal = signal_of(*fleet_.catalog, request);
    const bool there = std::ranges::any_of(node_.signals, [&](const Signal& each) { return same_kind(each, signal); });
    if (!there && fleet_.mute(signal.signature, now_) == nullptr) node_.signals.push_back(signal);
  }
}

// An action answers the requests that it was chosen for, and a restart all that ask for no more.
void Lifecycle::serve_requests(Action action, bool chosen) {
  for (RepairRequest& request : node_.requests) {
    const Signal signal = signal_of(*fleet_.catalog, request);
    const Action asked = first_rung(*fleet_.catalog->find(signal.signature));
    const auto is_its = [&](const Signal& each) { return same_kind(each, signal); };
    if ((action >= Action::reboot && action >= asked) ||
        (chosen && std::ranges::any_of(incident().fault.evidence, is_its)))
      request.served = true;
  }
}

void Lifecycle::end_requests(RequestState state, const std::string& outcome) {
  for (RepairRequest& request : node_.requests) {
    if (request.state != RequestState::accepted) continue;
    request.state = state;
    request.outcome = outcome;
    log(HistoryKind::request,
        fmt::format("The request of {} for {} ended as {}: {}", request.detector, request.asks, state, outcome));
  }
}

// Returns whether none stands. A detector gets the validation's timeout to notice the repair.
bool Lifecycle::requests_have_cleared(Time soak_end) {
  const auto stands = [&](const RepairRequest& each) { return counts(fleet_, each) && each.standing(); };
  const auto standing = std::ranges::find_if(node_.requests, stands);
  if (standing == node_.requests.end()) return true;
  if (now_ < soak_end + policy_.validation.timeout) return false;
  const std::string why = fmt::format("{} still says '{}'", standing->detector, standing->reason);
  for (RepairRequest& request : node_.requests) request.served = request.served && !stands(request);
  raise_requests();
  if (const auto fault = worst_fault()) adopt(*fault);
  validation_failed(why);
  return false;
}

// A repair needs a person unless some evidence that is fully trusted calls for as much.
std::string Lifecycle::doubt_in_detectors() {
  const Diagnosis& fault = incident().fault;
  std::string doubt;
  for (const Signal& signal : fault.evidence) {
    const Signature* signature = fleet_.catalog->find(signal.signature);
    if (std::string_view name = signal.file;
        consume(name, from_detector) && trust_in(fleet_, name) != DetectorTrust::full) {
      doubt = fmt::format("it rests on the word of the detector {}, which is not fully trusted", name);
    } else if (signature != nullptr && first_rung(*signature) >= fault.action()) {
      return "";
    }
  }
  return doubt;
}

}  // namespace gpumend
