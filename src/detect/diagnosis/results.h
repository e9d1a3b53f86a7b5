#pragma once

#include <span>

#include "catalog/catalog.h"
#include "model/health.h"

// Questions about the results of checks.
namespace gpumend {

// The signals of the checks that are not in observe mode. Each signal's `file` is the name of its check.
[[nodiscard]] std::vector<Signal> heeded_signals(std::span<const CheckResult> results);

// Makes a signal for a check that failed without giving one.
[[nodiscard]] Signal site_check_failure(const CheckResult& result);

// Whether the check failed with something more serious than a warning.
[[nodiscard]] bool blocks(const Catalog& catalog, const CheckResult& result);

// Whether a pass says anything about a fault on this kind of part.
[[nodiscard]] bool vouches_for(const CheckResult& result, ComponentKind kind);

}  // namespace gpumend
