#pragma once

#include <span>

#include "detect/diagnosis/assessment.h"
#include "detect/diagnosis/nodes.h"

namespace gpumend {

// Says why the job in `inputs` crashed, hung, slowed or lost its numbers, if there is one. A fault that is already
// among the assessment's diagnoses takes the blame where it can, and gains the job's ranks and lines.
void add_post_mortem(const Catalog& catalog, std::span<const Findings> inputs, const Joined& joined,
                     Assessment& assessment);

}  // namespace gpumend
