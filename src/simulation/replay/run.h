#pragma once

#include <functional>
#include <memory>

#include "simulation/replay/candidate.h"
#include "simulation/replay/outcome.h"
#include "simulation/replay/trace.h"
#include "simulation/replay/world.h"

namespace gpumend::replay {

struct Watchers {
  std::function<void()> fault_arrived;
  std::function<void(const HistoryEntry&)> history;
};

// What every policy is replayed on.
struct Scene {
  std::shared_ptr<const Trace> trace;
  World world;
  std::shared_ptr<const Inventory> fleet;  // has every node of the trace
};

// The production engine, under one policy, until every fault has arrived and been dealt with. The same arguments give
// the same outcome. Any number may run at once.
[[nodiscard]] Result<Outcome> run(const Catalog& catalog, const Scene& scene, const Candidate& candidate,
                                  std::uint64_t seed, const Watchers& watchers = {});

}  // namespace gpumend::replay
