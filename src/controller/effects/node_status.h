#pragma once

#include "drivers/scheduler.h"

namespace gpumend {

// Reads a node's status from the scheduler, together with that of each neighbour that the query names.
[[nodiscard]] Result<NodeStatus> read_status(const Scheduler& scheduler, const effect::ReadNodeStatus& query,
                                             const std::stop_token& stop);

}  // namespace gpumend
