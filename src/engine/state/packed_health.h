#pragma once

#include "model/health.h"

namespace gpumend {

// A node's health record, packed to a seventh of its size. The two times that every step needs are kept unpacked.
struct PackedHealth {
  NodeName node;
  std::optional<Time> testable_since;
  std::optional<Time> tested;  // when its last test ended, or Time::max() while it runs
  std::string bytes;

  [[nodiscard]] static PackedHealth of(const HealthRecord& record);
  // None if the bytes are damaged.
  [[nodiscard]] std::optional<HealthRecord> read() const;
  // For showing it. Damaged bytes give an empty record; the next event that needs the node's record reports them.
  [[nodiscard]] HealthRecord unpack() const;

  bool operator==(const PackedHealth&) const = default;
};

}  // namespace gpumend
