#pragma once

#include "catalog/catalog.h"
#include "model/diagnosis.h"
#include "model/request.h"

// A detector's request is a signal. It passes the same gates, budgets and breakers as one from the node itself.
namespace gpumend {

// The signature for what a request asks for, which is an action on a node or a signature's name.
[[nodiscard]] Result<const Signature*> signature_asked(const Catalog& catalog, std::string_view asks);

[[nodiscard]] Signal signal_of(const Catalog& catalog, const RepairRequest& request);
// The actor of the request's entries in the history.
[[nodiscard]] std::string actor_of(const RepairRequest& request);

// The detector whose request the signal stands for, if it does.
[[nodiscard]] std::optional<std::string_view> detector_of(const Signal& signal);
// Whether all its evidence is requests.
[[nodiscard]] bool comes_from_detectors(const Diagnosis& fault);

}  // namespace gpumend
