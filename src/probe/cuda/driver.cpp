#include "probe/cuda/driver.h"

#include <algorithm>

#include "probe/cuda/cuda_errors.h"
#include "probe/device.h"

namespace gpumend::probe::cuda {
namespace {

namespace fs = std::filesystem;

struct KnownError {
  Status status;
  const char* name;
};

#define GPUMEND_KNOWN_ERROR(name, number) KnownError{number, "CUDA_ERROR_" #name},
constexpr std::array faults{GPUMEND_CUDA_FAULTS(GPUMEND_KNOWN_ERROR)};
constexpr std::array obstacles{GPUMEND_CUDA_OBSTACLES(GPUMEND_KNOWN_ERROR)};
#undef GPUMEND_KNOWN_ERROR

std::string name_of(Status status) {
  for (const KnownError& each : faults) {
    if (each.status == status) return each.name;
  }
  for (const KnownError& each : obstacles) {
    if (each.status == status) return each.name;
  }
  return "error " + std::to_string(status);
}

// The driver loads its compiler by name, and NCCL does the same with NVML. The host's loader does not look in a
// container's root, but it does accept a library of that name that is loaded already.
void load_companions(const fs::path& libcuda) {
  std::error_code error;
  const fs::path folder = libcuda.parent_path();
  // This one has the driver's version in its name, as the file behind libcuda.so.1 does.
  const std::string file = fs::canonical(libcuda, error).filename();
  const std::string versioned = "libnvidia-gpucomp" + file.substr(std::min(file.find(".so"), file.size()));
  for (const char* name :
       {versioned.c_str(), "libnvidia-ptxjitcompiler.so.1", "libnvidia-nvvm.so.4", "libnvidia-ml.so.1"})
    std::ignore = SharedLibrary(folder / name, RTLD_LAZY);
}

}  // namespace

bool is_fault(Status status) { return std::ranges::count(faults, status, &KnownError::status) > 0; }

std::shared_ptr<const Driver> Driver::start(const std::string& root, bool only_builtin) {
  const DriverRoot found = root.empty() ? DriverRoot::find() : DriverRoot(root);
  const bool uses_host = root.empty() || found.is_host();
  const bool on_the_bus = uses_host && has_nvidia_gpu();
  const std::string path = found.library("libcuda.so.1");
  if (!found.is_host() && !path.empty()) load_companions(path);
  const SharedLibrary library(path);
  if (!library.loaded()) {
    if (!on_the_bus && (found.is_host() || path.empty())) return nullptr;
    throw DeviceError("the driver's libcuda.so.1 cannot be loaded: " + library.error(), false);
  }

  Driver driver(library, found);
  driver.uses_host_ = uses_host;
  driver.only_builtin_ = only_builtin;
  const Status status = driver.cuInit(0);
  if ((status == no_device || status == stub_library) && !on_the_bus) return nullptr;
  // At this call a healthy GPU gives this error too, if the module nvidia-uvm or its device file is missing.
  if (status == unknown_error)
    throw DeviceError("starting the driver: CUDA_ERROR_UNKNOWN; check that the module nvidia-uvm is loaded", false);
  driver.check(status, "starting the driver");
  driver.check(driver.cuDriverGetVersion(&driver.version_), "starting the driver");
  return std::make_shared<Driver>(std::move(driver));
}

void Driver::check(Status status, const std::string& what) const {
  if (status == success) return;
  const char* text = nullptr;
  const bool described = cuGetErrorString(status, &text) == success && text != nullptr;
  throw DeviceError(what + ": " + (described ? text + (" (" + name_of(status) + ")") : name_of(status)),
                    is_fault(status));
}

SharedLibrary Driver::load(const std::string& name) const {
  if (only_builtin_) return {};
  SharedLibrary found(root_.library(name));
  if (!found.loaded() && uses_host_) found = SharedLibrary(name);
  if (!found.loaded() && uses_host_) found = SharedLibrary("/usr/local/cuda/lib64/" + name);
  return found;
}

}  // namespace gpumend::probe::cuda
