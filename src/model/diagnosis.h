#pragma once

#include <string>
#include <vector>

#include "model/action.h"
#include "model/signal.h"

namespace gpumend {

// From the least serious to the most.
enum class Verdict : std::uint8_t { healthy, application, inconclusive, degraded, faulty };
constexpr auto names_of(Verdict) { return words("healthy", "application", "inconclusive", "degraded", "faulty"); }

// One root cause.
struct Diagnosis {
  std::string signature;
  Verdict verdict = Verdict::inconclusive;
  std::vector<Action> ladder;  // lightest first; ends in a ticket if it takes the node out
  bool job_lost = false;       // the fault kills or corrupts the work on the part
  std::string host;
  Component component;  // the guilty part
  std::vector<Component> victims;
  std::string summary;
  std::vector<Signal> evidence;
  // Where a job failed or slowed.
  std::vector<unsigned> ranks;  // the culprits
  std::vector<unsigned> victim_ranks;
  std::vector<std::string> hosts;  // of the culprits, or those that cannot be told apart

  [[nodiscard]] Action action() const { return ladder.empty() ? Action::none : ladder.front(); }
  bool operator==(const Diagnosis&) const = default;
};

}  // namespace gpumend
