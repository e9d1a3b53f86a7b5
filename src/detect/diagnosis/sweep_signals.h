#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"

namespace gpumend {

// What one sweep showed.
struct SweepSignals {
  std::set<std::string> hosts;
  std::vector<Signal> signals;
  std::vector<std::string> notes;  // what its figures should be
};

// Gives all the sweeps in `inputs` to the judge in sweep_judge.h, and turns its verdicts into signals.
[[nodiscard]] std::vector<SweepSignals> signals_of_sweeps(const Catalog& catalog, std::span<const Findings> inputs,
                                                          const Profile* profile);

}  // namespace gpumend
