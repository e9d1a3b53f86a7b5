#pragma once

#include "store/store.h"

namespace gpumend {

// The result of checking the history's hashes, as the API and the commands print it.
struct AuditReport {
  bool intact = false;
  std::uint64_t entries = 0;
  std::string anchor;
  std::string problem;

  [[nodiscard]] static AuditReport of(const Audit& audit) {
    const std::uint64_t entries = audit.end.entry;
    return {audit.problem.empty(), entries, entries == 0 ? "" : fmt::format("{}:{}", entries, audit.end.hash),
            audit.problem};
  }
};

template <class Visitor>
void fields(Visitor& field, AuditReport& value) {
  field("intact", value.intact);
  field("entries", value.entries);
  field("anchor", value.anchor);
  field("problem", value.problem);
}

}  // namespace gpumend
