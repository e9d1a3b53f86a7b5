// The agent's NVML child as a program of its own, which also prints what it cost. scripts/check-gpu builds and runs it.
// usage: nvml-child DRIVER_ROOT

#include "agent/checks/nvml_child.h"

#include <sys/resource.h>

#include <cstdio>
#include <span>

#include "probe/driver_root.h"
#include "probe/tests.h"

int main(int argc, char** argv) {
  using gpumend::DriverRoot;
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  const DriverRoot root = argc > 1 && *arguments[1] != '\0' ? DriverRoot(arguments[1]) : DriverRoot::find();
  const std::string library = root.library("libnvidia-ml.so.1");
  const gpumend::probe::Stopwatch clock;
  const int code = library.empty() ? gpumend::exit_no_nvml : gpumend::print_gpus(library);
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto milliseconds = [](timeval time) { return (time.tv_sec * 1000) + (time.tv_usec / 1000); };
  std::printf("cost: %.0f ms, of which %ld ms of CPU, and %ld KiB of memory at its peak\n", 1000 * clock.seconds(),
              milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime), usage.ru_maxrss);
  return code;
}
