#pragma once

#include <vector>

#include "policy/ladder.h"
#include "policy/track_record.h"

namespace gpumend {

// Of the rungs in `ladder` that have an executor, those that lose the least time in expectation, and then the
// ticket. It only ever leaves rungs out, and only those that have lately failed more often than worked.
[[nodiscard]] std::vector<Action> best_ladder(const std::vector<Action>& ladder, const Track* track,
                                              const Executors& executors, const Policy& policy);

// Whether the next fault should try every rung, so that a wrong belief can be corrected.
[[nodiscard]] bool due_to_explore(const Track* track, const Policy::Learning& learning);

}  // namespace gpumend
