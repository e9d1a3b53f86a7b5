// Takes the place of cuda/ where the build found no CUDA.

#include "probe/device.h"

namespace gpumend::probe {

Devices cuda_devices() {
  if (has_nvidia_gpu()) throw DeviceError("this probe was built without CUDA", false);
  return {};
}

}  // namespace gpumend::probe
