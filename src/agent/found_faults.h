#pragma once

#include <span>
#include <vector>

#include "catalog/catalog.h"
#include "model/health.h"

namespace gpumend {

// The faults that the checks have found in this boot. A check only says what it sees now, and a restart wipes the
// counters that it reads, so the agent keeps each fault until the controller has dealt with it.
struct FoundFaults {
  std::vector<Signal> showing;         // the latest results have them
  std::vector<Signal> unacknowledged;  // the controller has not acknowledged them
  // Acknowledged, but the controller has not finished with them. A restore from a backup would lose them.
  std::vector<Signal> unsettled;
  std::optional<Time> acknowledged_by;  // the start time of the controller that acknowledged those

  // Takes the latest results. A fault that has cleared is forgotten, unless it still needs a repair.
  void see(const Catalog& catalog, std::span<const CheckResult> results);
  // Puts each fault that cleared before it was acknowledged back into its check's result.
  void restate(std::vector<CheckResult>& results) const;
  // Call it when the controller has acknowledged results with these signals.
  void acknowledge(const Catalog& catalog, std::span<const Signal> heard);
  // Call it when the controller has lost what it had acknowledged.
  void send_again();

  bool operator==(const FoundFaults&) const = default;
};

}  // namespace gpumend
