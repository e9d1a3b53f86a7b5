// `gpumend simulate`, which checks the safety rules on simulated fleets.

#include <map>

#include "cli/commands/commands.h"
#include "cli/with_catalog.h"
#include "simulation/safety/simulation.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct SimulateOptions {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1000;
  bool verbose = false;
};

int run_simulations(const Catalog& catalog, std::uint64_t first, std::uint64_t count, bool verbose) {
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

}  // namespace

void add_simulate_command(Program& program) {
  const auto options = std::make_shared<SimulateOptions>();
  Command command = program.add("simulate", "Check the safety rules on simulated fleets", [options] {
    return with_catalog([&](const Catalog& catalog) {
      return run_simulations(catalog, options->first_seed, options->seeds, options->verbose);
    });
  });
  command.number("--seeds", options->seeds, 1, highest_id, "How many runs").show_default();
  command.number("--first", options->first_seed, 0, highest_id, "The first seed").show_default();
  command.flag("--verbose", options->verbose, "Print each run's history");
}

}  // namespace gpumend
