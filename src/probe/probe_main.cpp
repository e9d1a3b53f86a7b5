#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "probe/gpu_tests.h"
#include "probe/launch/launch.h"
#include "probe/options.h"
#include "probe/worker_process.h"

namespace gpumend::probe {
namespace {

Result not_applicable(const char* why) { return {.outcome = Outcome::not_applicable, .detail = why}; }

class Probe {
 public:
  explicit Probe(const Options& options) : options_(&options), gpus_(options) {}

  Results run(const std::string& test) {
    Results results;
    const Result whole =
        attempt({}, [&](Result&) { results = test.starts_with("gpu-") ? gpus_.run(test) : on_host(test); });
    return whole.outcome == Outcome::pass ? results : Results{whole};
  }

  // For a test that is still running when its time is over.
  [[nodiscard]] Results give_up(const std::string& test) const {
    Results results = test.starts_with("gpu-") ? gpus_.hangs() : Results();
    results.push_back({.outcome = Outcome::unknown, .detail = "it did not finish in time"});
    return results;
  }

 private:
  [[nodiscard]] Results on_host(const std::string& test) const {
    const Effort& effort = options_->effort;
    if (test == "cpu") return test_compute(host_devices(), effort);
    if (test == "loopback") return {test_loopback(effort)};
    Results results;
    if (test == "memory") {
      const Devices cpus = host_devices();
      results = test_memory(Parts(cpus).first(1), effort);
      results.front().part = {.kind = "memory"};
      return results;
    }
    for (const std::string& folder : options_->folders) results.push_back(test_storage(folder, effort));
    return results.empty() ? Results{not_applicable("no --storage was given")} : results;
  }

  const Options* options_;
  GpuTests gpus_;
};

// It ends the process itself, with no clean-up: a thread may be stuck in the driver for ever.
[[noreturn]] void run_all(const Options& options) {
  // A job's settings would make a GPU's streams wait for each other, and a GPU that waits would pass for hung.
  for (const char* name : {"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_LAUNCH_BLOCKING"})
    ::unsetenv(name);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  // The agent waits a minute beyond --timeout.
  const WorkerProcess process(std::min(options.deadline, 30.0));
  Probe probe(options);
  Results all;
  bool hung = false;
  for (const std::string& test : options.tests) {
    Results results{{.outcome = Outcome::unknown, .detail = "not run, since an earlier test hangs"}};
    if (!hung) {
      std::packaged_task<Results()> task([&probe, test] { return probe.run(test); });
      auto done = task.get_future();
      std::thread(std::move(task)).detach();
      hung = done.wait_for(std::chrono::duration<double>(options.timeout)) != std::future_status::ready;
      results = hung ? probe.give_up(test) : done.get();
    }
    for (Result& each : results) {
      each.test = test;
      if (!options.json) std::fputs(as_text(each).c_str(), stdout);
      all.push_back(std::move(each));
    }
    std::fflush(stdout);
  }
  if (options.json) std::fputs(as_json(all).c_str(), stdout);
  std::fflush(stdout);
  // The agent quotes a check's last line, and the first failure is the one that matters.
  for (const Result& each : all) {
    if (each.outcome < (exit_code(all) == 2 ? Outcome::error : Outcome::unknown)) continue;
    if (::isatty(STDERR_FILENO) == 0) std::fputs(as_text(each).c_str(), stderr);
    break;
  }
  process.exit(exit_code(all));
}

[[noreturn]] void run_sweep_within_its_time(const SweepOptions& options) {
  std::thread([seconds = options.timeout] {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    std::fputs("gpumend-probe: the sweep did not finish in time\n", stderr);
    ::_exit(3);
  }).detach();
  ::_exit(sweep_with_mpi(options));
}

}  // namespace
}  // namespace gpumend::probe

int main(int argc, char** argv) {
  try {
    using namespace gpumend::probe;
    const std::span arguments(argv, static_cast<std::size_t>(argc));
    // So that GPUs have the numbers that nvidia-smi gives them.
    ::setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
    if (argc > 1 && std::string_view(arguments[1]) == "sweep") {
      const SweepOptions options = parse_sweep_options(arguments.subspan(1));
      if (options.help) return std::fputs(sweep_usage(), stdout) < 0 ? 3 : 0;
      run_sweep_within_its_time(options);
    }
    if (argc > 1 && std::string_view(arguments[1]) == "launch") {
      const LaunchOptions options = parse_launch_options(arguments.subspan(1));
      if (options.help) return std::fputs(launch_usage(), stdout) < 0 ? 3 : 0;
      return launch(options);
    }
    const Options options = parse_options(arguments);
    if (options.help) return std::fputs(usage(), stdout) < 0 ? 3 : 0;
    run_all(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpumend-probe: %s\n", error.what());
    return 3;
  }
}
