#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "probe/patterns.h"
#include "probe/result.h"

namespace gpumend::probe {

// `broken` means that the hardware or its driver failed. Otherwise the test could not run, as when memory is in use.
struct DeviceError : std::runtime_error {
  DeviceError(const std::string& what, bool is_broken) : std::runtime_error(what), broken(is_broken) {}
  bool broken;
};

class Device;

// A call did not return by its deadline. `device` is the one at fault, or null if the call needed several.
struct Hang : std::runtime_error {
  Hang(const std::string& what, const Device* culprit) : std::runtime_error(what), device(culprit) {}
  const Device* device;
};

// How a device multiplies.
struct Method {
  std::string implementation;  // as in Result
  std::string note;            // why a library that is there was not used
};

// Memory of a device, or memory of the host that it can reach. It must not outlive the device.
struct Buffer {
  std::shared_ptr<void> memory;
  std::size_t words = 0;

  [[nodiscard]] std::uint32_t* data() const { return static_cast<std::uint32_t*>(memory.get()); }
  [[nodiscard]] std::size_t bytes() const { return words * sizeof(std::uint32_t); }
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const { return {{memory, data() + first}, count}; }
};

// All that the tests ask of a GPU or a CPU. Each call is done when it returns, and may throw DeviceError or Hang.
// Times are in seconds. For one thread at a time.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual Part part() const = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  // The side of a matrix that keeps it busy.
  [[nodiscard]] virtual std::size_t matrix_side() const = 0;

  [[nodiscard]] virtual Buffer allocate(std::size_t words) = 0;
  [[nodiscard]] virtual Buffer allocate_on_host(std::size_t words) = 0;
  virtual void fill(const Buffer& buffer, Fill fill) = 0;
  [[nodiscard]] virtual std::uint64_t count_wrong(const Buffer& buffer, Fill fill) = 0;
  [[nodiscard]] virtual std::uint64_t checksum(const Buffer& buffer) = 0;
  // Either buffer may belong to the host or to a peer.
  virtual double copy(const Buffer& to, const Buffer& from) = 0;
  // Whether it reaches the other's memory without going through the host.
  [[nodiscard]] virtual bool connect(Device& peer) = 0;

  // Adds floats.
  virtual void add(const Buffer& sums, const Buffer& terms) = 0;

  // Call it before `multiply`.
  [[nodiscard]] virtual Method prepare_to_multiply() { return {}; }
  // A square matrix in the form that `multiply` takes.
  [[nodiscard]] virtual Buffer matrix(Fill fill) = 0;
  // product[i][j] = the sum over k of a[i][k] * b[j][k], as floats.
  virtual double multiply(const Buffer& product, const Buffer& a, const Buffer& b) = 0;

  // Does a little work beside whatever is stuck on the device, to tell the one that is at fault from those that wait
  // for it. Unlike the rest, it may be called while another call has not returned.
  virtual void check_alive() {}
  // False once it has hung or failed, so that later tests go on without it.
  [[nodiscard]] virtual bool usable() const { return true; }
};

using Devices = std::vector<std::shared_ptr<Device>>;

// One for each CPU that this process may use. A thread that uses one is moved to its CPU.
[[nodiscard]] Devices host_devices();

// Whether the PCI bus has an NVIDIA GPU, whatever the driver says.
[[nodiscard]] bool has_nvidia_gpu();

}  // namespace gpumend::probe
