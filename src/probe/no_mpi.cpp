// Takes the place of mpi/ where the build found no MPI.

#include "probe/sweep.h"

namespace gpumend::probe {

int sweep_with_mpi(const SweepOptions&) {
  throw std::runtime_error("this probe was built without MPI, which a sweep needs to start its ranks");
}

}  // namespace gpumend::probe
