#pragma once

#include <cstdint>

#include "base/named.h"

namespace gpumend {

// The name of a phase of the repair workflow. engine/state/phase.h describes each.
enum class Stage : std::uint8_t {
  confirming,
  queued,
  planning,
  held,
  awaiting_approval,
  draining,
  repairing,
  validating,
  releasing,
  rejected,
  ticketed,
  retired,
};
// These words are stored, so two of them differ from the names above.
constexpr auto names_of(Stage) {
  return words("inquiry", "queued", "planning", "held", "awaiting-approval", "draining", "repairing", "validating",
               "releasing", "parked", "ticketed", "retired");
}

}  // namespace gpumend
