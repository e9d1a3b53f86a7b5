#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "model/diagnosis.h"

namespace gpumend {

// NVIDIA's catalog treats NVLink errors as by-products for this long after a link drops.
constexpr auto cascade_window = 30s;

// Groups the signals of one boot of one node by root cause, the most serious first. Each group becomes one diagnosis
// that blames one part. Harmless signals, and those that a later one withdrew, are left out.
[[nodiscard]] std::vector<Diagnosis> find_root_causes(const Catalog& catalog, std::span<const Signal> signals);

// Returns `none` for a signature with no ladder.
[[nodiscard]] Action first_rung(const Signature& signature);

// "Xid 79", "SXid 20034", or empty.
[[nodiscard]] std::string code_of(const Signal& signal);

}  // namespace gpumend
