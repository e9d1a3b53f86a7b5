#pragma once

#include <span>

#include "catalog/catalog.h"
#include "model/health.h"

// What the results of checks amount to.
namespace gpumend {

// Of the checks that do more than observe, each marked with its check.
[[nodiscard]] std::vector<Signal> heeded_signals(std::span<const CheckResult> results);

// Stands in for the signal that a failed check did not give.
[[nodiscard]] Signal site_check_failure(const CheckResult& result);

// Whether it failed with more than a warning.
[[nodiscard]] bool blocks(const Catalog& catalog, const CheckResult& result);

// Whether a pass says anything about a fault on this kind of part.
[[nodiscard]] bool vouches_for(const CheckResult& result, ComponentKind kind);

}  // namespace gpumend
