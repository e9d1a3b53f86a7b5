#include <algorithm>

#include "probe/tests.h"

namespace gpumend::probe {
namespace {

// A smaller buffer would stay in a cache. GPUs of over 4 GiB have the same minimum.
constexpr std::size_t fewest_bytes = 64U << 20U;

void exercise(Device& device, const Effort& effort, Result& result) {
  const std::size_t free = device.free_bytes();
  const auto share = static_cast<std::size_t>(static_cast<double>(free) * effort.memory_share);
  // A nearly full device must not pass a test of a few bytes. So the minimum grows with its size, as its matrix does.
  const std::size_t least = device.part().kind == "gpu" ? device.matrix_side() * device.matrix_side() : fewest_bytes;
  const std::size_t words = std::max(share, least) / 2 / sizeof(std::uint32_t);
  const Buffer first = device.allocate(words);
  const Buffer second = device.allocate(words);
  result.measures["tested_gbytes"] = 2 * static_cast<double>(first.bytes()) / 1e9;

  const Stopwatch clock;
  std::uint32_t seed = 0;
  const auto write_and_read = [&](Pattern pattern, const char* name) {
    // Both are written before either is read, so that a write which lands in the other shows.
    const Fill one{pattern, ++seed};
    const Fill other{pattern, ++seed};
    device.fill(first, one);
    device.fill(second, other);
    expect_none(device.count_wrong(first, one) + device.count_wrong(second, other),
                std::string("in a pattern of ") + name);
  };
  write_and_read(Pattern::zeros, "zeros");
  write_and_read(Pattern::ones, "ones");
  write_and_read(Pattern::stripes, "stripes");
  write_and_read(Pattern::address, "addresses");
  do {
    write_and_read(Pattern::noise, "noise");
  } while (clock.seconds() < effort.seconds / 2);

  const Fill copied{Pattern::noise, ++seed};
  device.fill(first, copied);
  // A copy reads and writes each byte. The data goes back and forth, so an error in any copy survives until the check.
  bool forth = false;
  result.measures["memory_gbytes"] = gigabytes_per_second(2 * first.bytes(), effort.seconds / 2, [&] {
    forth = !forth;
    return forth ? device.copy(second, first) : device.copy(first, second);
  });
  expect_none(device.count_wrong(forth ? second : first, copied), "after copying");
}

}  // namespace

Results test_memory(Parts devices, const Effort& effort) {
  return on_all(devices, [&](std::size_t i, Result& result) { exercise(*devices[i], effort, result); });
}

}  // namespace gpumend::probe
