#pragma once

#include <span>

#include "detect/diagnosis/assessment.h"
#include "detect/diagnosis/nodes.h"

namespace gpumend {

// If `inputs` hold a job's logs, explains why the job crashed, hung, slowed down or computed bad numbers. If one of the
// assessment's diagnoses can explain it, the job's ranks and lines are added to that diagnosis.
void add_post_mortem(const Catalog& catalog, std::span<const Findings> inputs, const EvidenceByNode& joined,
                     Assessment& assessment);

}  // namespace gpumend
