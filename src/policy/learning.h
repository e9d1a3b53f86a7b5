#pragma once

#include <vector>

#include "policy/ladder.h"
#include "policy/track_record.h"

namespace gpumend {

// Chooses the runnable rungs of `ladder` that lose the least time on average. It only leaves rungs out, and only those
// that have lately failed more often than worked. With `explores`, some of them are put back.
[[nodiscard]] std::vector<Action> best_ladder(const TrackRecord::Key& key, const std::vector<Action>& ladder,
                                              bool explores, const TrackRecord& record, const Executors& executors,
                                              const Policy& policy);

// Whether the fault that was last counted should try rungs that are left out, so that a wrong belief can be corrected.
[[nodiscard]] bool due_to_explore(const Track& track, const Policy::Learning& learning);

}  // namespace gpumend
