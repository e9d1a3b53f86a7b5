// libFuzzer's entry. FUZZ_TARGET names the target; without it, the names are listed.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const gpumend::FuzzTarget target = [] {
    const char* name = ::secure_getenv("FUZZ_TARGET");
    if (name != nullptr) return gpumend::fuzz_targets().at(name);
    for (const auto& [each, run] : gpumend::fuzz_targets()) fmt::print("{}\n", each);
    std::fflush(stdout);
    std::_Exit(0);
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
