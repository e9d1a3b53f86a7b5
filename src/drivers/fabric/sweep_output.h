#pragma once

#include "model/sweep.h"
#include "platform/process.h"

namespace gpumend {

// From a job that ran `gpumend-probe sweep --json`, or nccl-tests. Whatever is in doubt is no result: a job that was
// ended, a report that is cut off, or one of another number of ranks.
[[nodiscard]] SweepResult read_sweep(const Completion& job, std::uint64_t ranks);

}  // namespace gpumend
