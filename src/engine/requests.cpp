#include "engine/requests.h"

#include "base/text.h"
#include "engine/state/node_record.h"

namespace gpumend {
namespace {

// Begins the `file` of a detector's signals, and the actor of its entries.
constexpr std::string_view from_detector = "detector:";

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

std::string actor_of(const RepairRequest& request) { return std::string(from_detector) + request.detector; }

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

std::optional<std::string_view> detector_of(const Signal& signal) {
  std::string_view name = signal.file;
  return consume(name, from_detector) ? std::optional(name) : std::nullopt;
}

bool comes_from_detectors(const Diagnosis& fault) {
  const auto is_request = [](const Signal& each) { return detector_of(each).has_value(); };
  return !fault.evidence.empty() && std::ranges::all_of(fault.evidence, is_request);
}

}  // namespace gpumend
