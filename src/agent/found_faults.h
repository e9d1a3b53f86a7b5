#pragma once

#include <span>
#include <vector>

#include "catalog/catalog.h"
#include "model/health.h"

namespace gpumend {

// The faults that the checks have found in this boot. A check only says what it sees now, and a restart wipes the
// counters that it reads, so the agent keeps each fault until the controller has dealt with it.
struct FoundFaults {
  std::vector<Signal> showing;    // at the last look
  std::vector<Signal> unheard;    // the controller has not acknowledged them
  std::vector<Signal> unsettled;  // it has, and is not done with them; a restore from a backup would lose them
  std::optional<Time> heard_by;   // when the controller that acknowledged those had started

  // A fault that clears is forgotten, unless it calls for a repair all the same.
  void see(const Catalog& catalog, std::span<const CheckResult> results);
  // Puts each unheard fault that has cleared back into its check's result.
  void restate(std::vector<CheckResult>& results) const;
  // The controller has taken results with these signals.
  void acknowledge(const Catalog& catalog, std::span<const Signal> heard);
  // The controller has forgotten what it acknowledged.
  void send_again();

  bool operator==(const FoundFaults&) const = default;
};

}  // namespace gpumend
