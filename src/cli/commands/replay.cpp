// `gpumend replay`, which compares repair policies on a trace of faults.

#include <atomic>
#include <fstream>
#include <future>
#include <thread>

#include "cli/commands/commands.h"
#include "cli/progress.h"
#include "cli/trace_input.h"
#include "cli/with_catalog.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "simulation/replay/report.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

// Paths and words are as they were typed, and empty if they were not given.
struct ReplayOptions {
  std::string trace;
  std::uint64_t generate = 0;
  std::string span;
  std::string world;
  std::string descriptions;
  std::string inventory;
  std::vector<std::string> policies;
  std::vector<std::string> only;
  std::vector<std::string> changes;
  std::string sweep;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 20;
  std::string html;
  bool verbose = false;
  bool json = false;
};

using replay::Outcome;

Result<TextFile> load(const std::string& path) {
  return read_file(path, 64U << 20U).map([&](std::string text) { return TextFile{path, std::move(text)}; });
}

Result<replay::Request> gather(const ReplayOptions& options) {
  if (options.trace.empty() == (options.generate == 0))
    return fail("give either a trace, or --generate NODES to make one up; see --help");
  const auto span = positive_duration("--span", options.span);
  if (!span) return failure(span);
  replay::Request request{.generated_nodes = options.generate,
                          .span = *span,
                          .only = options.only,
                          .changes = options.changes,
                          .sweep = options.sweep,
                          .first_seed = options.first_seed,
                          .seeds = options.seeds};
  Result<> done;
  const auto take = [&](const std::string& path, const auto& read, const auto& keep) {
    if (done && !path.empty()) done = read(path).map(keep);
  };
  take(options.trace, load_trace, [&](TextFile file) { request.trace = std::move(file); });
  take(options.world, load, [&](TextFile file) { request.world = std::move(file); });
  take(options.descriptions, load, [&](TextFile file) { request.descriptions = std::move(file); });
  take(
      options.inventory, [](const std::string& path) { return load(path).and_then(parse_inventory); },
      [&](Inventory inventory) { request.inventory = std::move(inventory); });
  for (const std::string& path : options.policies)
    take(path, load, [&](TextFile file) { request.policies.push_back(std::move(file)); });
  return done.map([&] { return std::move(request); });
}

// A slip must not cost a trace, nor the minutes that a run takes.
Result<> check_html_path(const ReplayOptions& options) {
  if (options.html.empty()) return {};
  std::vector<std::string> inputs = options.policies;
  inputs.insert(inputs.end(), {options.trace, options.world, options.descriptions, options.inventory});
  for (const std::string& input : inputs) {
    std::error_code error;
    if (std::filesystem::equivalent(input, options.html, error)) return fail("--html: {} is one of the inputs", input);
  }
  if (!std::ofstream(options.html, std::ios::app)) return fail("cannot write {}: {}", options.html, last_error());
  return {};
}

// On every core.
Result<std::vector<Outcome>> run_all(const Catalog& catalog, std::span<const replay::Turn> turns, bool verbose) {
  std::uint64_t faults = 0;
  for (const replay::Turn& turn : turns) faults += turn.trial->scene.trace->faults.size();
  std::atomic<std::uint64_t> arrived = 0;
  replay::Watchers watchers{.fault_arrived = [&] { ++arrived; }};
  if (verbose) watchers.history = [](const HistoryEntry& each) { fmt::print(stderr, "{}\n", describe(each)); };

  std::vector<Result<Outcome>> results(turns.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min<std::size_t>(turns.size(), std::max(1U, std::thread::hardware_concurrency()))) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < turns.size(); i = next++)
        results[i] = replay::run(catalog, turns[i].trial->scene, *turns[i].candidate, turns[i].seed, watchers);
    }));
  }
  StatusLine status(10s);
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(100ms) != std::future_status::ready) {
      if (!verbose && status.due()) {
        status.show(fmt::format("Replayed {}% of {}", arrived * 100 / std::max<std::uint64_t>(faults, 1),
                                counted(turns.size(), "run")));
      }
    }
    worker.get();
  }
  std::vector<Outcome> outcomes;
  for (Result<Outcome>& result : results) {
    if (!result) return failure(result);
    outcomes.push_back(std::move(*result));
  }
  return outcomes;
}

Result<> replay_and_report(const Catalog& catalog, const ReplayOptions& options, bool json) {
  auto study = gather(options).and_then([&](const replay::Request& each) { return replay::plan_study(catalog, each); });
  if (!study) return failure(study);
  const std::vector<replay::Turn> turns = replay::turns_of(*study);
  if (options.verbose && turns.size() > 1) return fail("--verbose follows one run; add --seeds 1 and --only POLICY");
  const auto outcomes = check_html_path(options).and_then([&] { return run_all(catalog, turns, options.verbose); });
  if (!outcomes) return failure(outcomes);
  replay::conclude(*study, *outcomes);
  fmt::print("{}", json ? replay::as_json(*study) : replay::as_text(*study));
  if (options.html.empty()) return {};
  if (!(std::ofstream(options.html) << replay::as_html(*study)).flush())
    return fail("cannot write {}: {}", options.html, last_error());
  if (!json) fmt::print("\nThe report is in {}\n", printable(options.html));
  return {};
}

int run_replay(const Catalog& catalog, const ReplayOptions& options) {
  const auto done = replay_and_report(catalog, options, options.json);
  return done ? 0 : complain(done.error(), exit_usage);
}

}  // namespace

void add_replay_command(Program& program) {
  const auto options = std::make_shared<ReplayOptions>();
  Command command = program.add(
      "replay", "Show what each repair policy would have cost on a trace of faults",
      [options] { return with_catalog([&](const Catalog& catalog) { return run_replay(catalog, *options); }); });
  const auto add_file = [&](const std::string& name, auto& path, const std::string& description) {
    command.option(name, path, description).value_name("FILE").one_value_each();
  };
  command.option("TRACE", options->trace,
                 "A table of node, start, end and fault; what 'gpumend history --json' prints; or InfiniteHBD's JSON");
  command
      .number("--generate", options->generate, 1, 200'000,
              "In place of a trace, fail this many nodes at Llama 3's rates")
      .value_name("NODES");
  command.option("--span", options->span, "How long the fleet was watched, such as 90d; a year if generated")
      .value_name("TIME");
  add_file("--world", options->world, "What to assume about cures, jobs and repairs");
  add_file("--policy", options->policies, "Your own, or a controller's configuration; may be repeated");
  command.option("--only", options->only, "Of the shipped policies and the oracle, only these")
      .value_name("NAME,...")
      .split_at_commas()
      .one_value_each();
  command.option("--set", options->changes, "Such as takes.ticket=72h, or policy.cooldown=1h for every policy")
      .value_name("KEY=VALUE")
      .one_value_each();
  command
      .option("--sweep", options->sweep,
              "The same with several values. Also wait-deadline, checkpoint-interval, concurrency and spares")
      .value_name("KEY=A,B,...");
  add_file("--inventory", options->inventory, "For breakers by rack, and a policy's overrides");
  add_file("--descriptions", options->descriptions, "Signatures for the trace's own words");
  command.number("--seeds", options->seeds, 1, 1000, "Runs of each policy").show_default();
  command.number("--first", options->first_seed, 0, 1'000'000'000, "The first seed").show_default();
  add_file("--html", options->html, "Also write a report with charts");
  command.flag("--json", options->json, "Print JSON");
  command.flag("--verbose", options->verbose, "Print one run's history on standard error");
}

}  // namespace gpumend
