#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <span>

#include "probe/device.h"

// The tests, which are the same for GPUs and for the host. They leave `Result::test` to the caller.
namespace gpumend::probe {

struct Effort {
  double seconds = 3;         // for each test
  double memory_share = 0.1;  // of what is free
};

using Parts = std::span<const std::shared_ptr<Device>>;

// Loads all devices at once, to heat the node. A product with a known answer comes first and last. Between them, each
// product must equal the first bit for bit, and equal that of the other devices of its model.
[[nodiscard]] Results test_compute(Parts devices, const Effort& effort);

// Runs on all devices at once. It writes patterns and reads them back, and then times copies that it also checks.
[[nodiscard]] Results test_memory(Parts devices, const Effort& effort);

// Tests one device at a time, since they share PCIe switches.
[[nodiscard]] Results test_transfers(Parts devices, const Effort& effort);

// Tests every ordered pair. A device's figure is its median, so one slow peer does not make it look slow.
[[nodiscard]] Results test_peers(Parts devices, const Effort& effort);

// Sums the floats of each device's `terms` into each device's `sums`, and returns the time.
using AllReduce = std::function<double(const std::vector<Buffer>& terms, const std::vector<Buffer>& sums)>;
[[nodiscard]] Results test_all_reduce(Parts devices, const Effort& effort, const AllReduce& all_reduce);

// An all-reduce that needs no library. It must not outlive the devices.
[[nodiscard]] AllReduce builtin_all_reduce(Parts devices);

// Bypasses the page cache. Its file has no name, and so cannot be left behind.
[[nodiscard]] Result test_storage(const std::string& folder, const Effort& effort);

// TCP to itself on 127.0.0.1. It tests the kernel's stack and no adapter.
[[nodiscard]] Result test_loopback(const Effort& effort);

// ---- For the tests themselves

// Thrown by a test that has seen wrong data.
struct WrongResults : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Turns what `test` throws into the result's outcome.
[[nodiscard]] Result attempt(Part part, const std::function<void(Result&)>& test);
// One thread for each device.
[[nodiscard]] Results on_all(Parts devices, const std::function<void(std::size_t index, Result&)>& test);
// Call it after work that needed all these devices has hung or failed. Each device that still answers gets a pass.
[[nodiscard]] Results check_alive(Parts devices, const std::string& work);
// Throws WrongResults unless the count is 0.
void expect_none(std::uint64_t wrong_words, const std::string& when);
[[nodiscard]] std::uint64_t count_wrong_on_host(std::span<const std::uint32_t> words, Fill fill);
void fill_on_host(std::span<std::uint32_t> words, Fill fill);
[[nodiscard]] double middle(std::vector<double> values);
// The median GB/s of `move`, which returns its time, repeated for `seconds`.
[[nodiscard]] double gigabytes_per_second(std::size_t bytes, double seconds, const std::function<double()>& move);
[[nodiscard]] double timed(const std::function<void()>& work);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  }

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace gpumend::probe
