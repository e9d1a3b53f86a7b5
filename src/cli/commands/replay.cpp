#include "cli/commands/replay.h"

#include <atomic>
#include <fstream>
#include <future>
#include <thread>

#include "cli/progress.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "simulation/replay/report.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

using replay::Outcome;

constexpr std::size_t largest_trace = 512U << 20U;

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

}  // namespace

Result<TextFile> load_trace(const std::string& path) {
  return read_file(path == "-" ? "/dev/stdin" : path, largest_trace).map([&](std::string text) {
    return TextFile{path == "-" ? "standard input" : path, std::move(text)};
  });
}

Result<std::optional<Duration>> positive_duration(std::string_view option, const std::string& text) {
  if (text.empty()) return std::optional<Duration>();
  const auto duration = parse_duration(text);
  if (!duration) return fail("{}: {}", option, duration.error().message);
  if (*duration == Duration{}) return fail("{}: must be longer than 0", option);
  return std::optional(*duration);
}

int run_replay(const Catalog& catalog, const ReplayOptions& options, bool json) {
  const auto done = replay_and_report(catalog, options, json);
  return done ? 0 : complain(done.error(), exit_usage);
}

}  // namespace gpumend
