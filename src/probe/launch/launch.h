#pragma once

#include "probe/options.h"

namespace gpumend::probe {

// Starts this node's ranks of an MPI job where no scheduler does, as in a Kubernetes Job, and returns their worst exit
// code. MPICH's own launcher lets in whoever first connects to it. This one lets in only those that know the job's
// secret, and runs nothing that it was sent. Throws std::runtime_error if the job cannot go on.
[[nodiscard]] int launch(const LaunchOptions& options);

}  // namespace gpumend::probe
