// Takes the place of cuda/ where the build found no CUDA.

#include "probe/device.h"

namespace gpumend::probe {

Devices cuda_devices() {
  if (has_nvidia_gpu()) throw DeviceError("this probe was built without CUDA", false);
  return {};
}

double cuda_all_reduce(const std::vector<Buffer>&, const std::vector<Buffer>&) {
  throw DeviceError("this probe was built without CUDA", false);
}

}  // namespace gpumend::probe
