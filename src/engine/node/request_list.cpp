#include "engine/node/request_list.h"

#include "detect/diagnosis/root_cause.h"
#include "engine/requests.h"

namespace gpumend {
namespace {

constexpr std::size_t max_requests = 64;

}  // namespace

DetectorTrust RequestList::trust_in(std::string_view detector) const {
  const auto found = settings().detectors.find(std::string(detector));
  return found == settings().detectors.end() ? DetectorTrust::observe : found->second;
}

bool RequestList::counts(const RepairRequest& request) const {
  return request.state == RequestState::accepted && trust_in(request.detector) >= DetectorTrust::approve;
}

const RepairRequest* RequestList::find(const RepairRequest& like) const {
  const auto found = std::ranges::find_if(requests_, [&](const RepairRequest& each) { return each.is(like); });
  return found == requests_.end() ? nullptr : &*found;
}

bool RequestList::add(const RepairRequest& request) {
  if (requests_.size() >= max_requests) {
    const auto old = std::ranges::find_if(requests_, [](const RepairRequest& each) {
      return each.state != RequestState::accepted && !each.on_the_node();
    });
    if (old == requests_.end()) return false;
    requests_.erase(old);
  }
  requests_.push_back(request);
  return true;
}

void RequestList::remove(const RepairRequest& like) {
  std::erase_if(requests_, [&](const RepairRequest& each) { return each.is(like); });
}

void RequestList::raise() {
  for (const RepairRequest& request : requests_) {
    if (!counts(request) || request.served) continue;
    if (const Signal signal = signal_of(catalog(), request); !is_muted(signal.signature)) signals_.add_if_new(signal);
  }
}

void RequestList::serve(Action action, bool chosen) {
  for (RepairRequest& request : requests_) {
    const Signal signal = signal_of(catalog(), request);
    const Action asked = first_rung(*catalog().find(signal.signature));
    const auto is_its = [&](const Signal& each) { return same_kind(each, signal); };
    const bool restarts = restarts_node(action) || action == Action::ticket;
    if ((restarts && action >= asked) || (chosen && std::ranges::any_of(incident().fault.evidence, is_its)))
      request.served = true;
  }
}

void RequestList::unserve_all() {
  for (RepairRequest& request : requests_) request.served = false;
}

const RepairRequest* RequestList::first_standing() const {
  const auto found =
      std::ranges::find_if(requests_, [&](const RepairRequest& each) { return counts(each) && each.standing(); });
  return found == requests_.end() ? nullptr : &*found;
}

void RequestList::unserve_standing() {
  for (RepairRequest& request : requests_) {
    if (counts(request) && request.standing()) request.served = false;
  }
}

void RequestList::end_all(RequestState state, const std::string& outcome) {
  for (RepairRequest& request : requests_) {
    if (request.state != RequestState::accepted) continue;
    request.state = state;
    request.outcome = outcome;
    log_.write(HistoryKind::request,
               fmt::format("The request of {} for {} ended as {}: {}", request.detector, request.asks, state, outcome));
  }
}

// There is no doubt if some evidence that is fully trusted calls for as heavy a repair.
std::string RequestList::doubt() const {
  const Diagnosis& fault = incident().fault;
  std::string found;
  for (const Signal& signal : fault.evidence) {
    const Signature* signature = catalog().find(signal.signature);
    if (const auto detector = detector_of(signal); detector && trust_in(*detector) != DetectorTrust::full) {
      found = fmt::format("it rests on the word of the detector {}, which is not fully trusted", *detector);
    } else if (signature != nullptr && first_rung(*signature) >= fault.action()) {
      return "";
    }
  }
  return found;
}

}  // namespace gpumend
