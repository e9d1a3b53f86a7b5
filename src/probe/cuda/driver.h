#pragma once

#include <memory>

#include "probe/cuda/cuda_api.h"
#include "probe/driver_root.h"
#include "probe/shared_library.h"

namespace gpumend::probe::cuda {

struct DriverFunctions {
  SharedLibrary library;
  GPUMEND_CUDA_FUNCTIONS(GPUMEND_IMPORT)
};

// NVIDIA's driver, loaded and started. It can also load the libraries that are installed with it.
class Driver : public DriverFunctions {
 public:
  // Null if there is no NVIDIA GPU. Throws if there is one and the driver cannot be started. With a `root` other than
  // "/", nothing outside that folder is looked at. With `only_builtin`, `load` finds nothing.
  [[nodiscard]] static std::shared_ptr<const Driver> start(const std::string& root, bool only_builtin);

  // Throws DeviceError unless it is a success.
  void check(Status status, const std::string& what) const;

  // The newest CUDA that it supports: 12020 for 12.2.
  [[nodiscard]] int version() const { return version_; }

  // Loads a library from the driver's root, by the host's loader, or from /usr/local/cuda.
  [[nodiscard]] SharedLibrary load(const std::string& name) const;

 private:
  Driver(const SharedLibrary& loaded, DriverRoot root) : DriverFunctions{loaded}, root_(std::move(root)) {}

  DriverRoot root_;
  bool uses_host_ = false;
  bool only_builtin_ = false;
  int version_ = 0;
};

// Whether an error means that the GPU is at fault, and not that the test could not run.
[[nodiscard]] bool is_fault(Status status);

}  // namespace gpumend::probe::cuda
