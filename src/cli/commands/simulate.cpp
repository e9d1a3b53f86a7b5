#include "cli/commands/simulate.h"

#include <map>

#include "simulation/safety/simulation.h"
#include "terminal/terminal.h"

namespace gpumend {

int simulate(const Catalog& catalog, std::uint64_t first, std::uint64_t count, bool verbose) {
  constexpr std::uint64_t between_progress_lines = 10'000;
  std::map<std::string, std::uint64_t> totals;
  std::uint64_t failed = 0;
  sim::Hooks hooks;
  if (verbose) {
    hooks.after_step = [](const Event&, Step& step) {
      for (const HistoryEntry& each : step.history) fmt::print("{}\n", describe(each));
    };
  }
  for (std::uint64_t done = 0; done < count; ++done) {
    const sim::Run run = sim::run(catalog, first + done, hooks);
    for (const auto& [what, times] : run.counts) totals[what] += times;
    if (run.violation) {
      ++failed;
      fmt::print(
          "seed {0} breaks safety rule {1}: {2}. See it with 'gpumend simulate --first {0} --seeds 1 --verbose'\n",
          first + done, run.violation->rule, run.violation->what);
    }
    if ((done + 1) % between_progress_lines == 0) fmt::print(stderr, "{} of {} seeds\n", done + 1, count);
  }
  for (const auto& [what, times] : totals) fmt::print("{:>12}  {}\n", times, what);
  fmt::print("{}, {} with a violation\n", counted(count, "seed"), failed);
  return failed == 0 ? 0 : 1;
}

}  // namespace gpumend
