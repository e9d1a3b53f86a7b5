#pragma once

#include <variant>

#include "model/records.h"

namespace gpumend {

// Names the incident of a link or a switch. A cable's own name changes when it is moved.
struct FabricFaultId {
  std::uint64_t id = 0;

  bool operator==(const FabricFaultId&) const = default;
};

// The target that an open repair or ticket belongs to. A new kind of target is a new alternative here, and the compiler
// then shows each place that must handle it.
using TargetId = std::variant<NodeName, FabricFaultId>;

}  // namespace gpumend
