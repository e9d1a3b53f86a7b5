#include "detect/diagnosis/sweep_signals.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "detect/diagnosis/sweep_judge.h"

namespace gpumend {
namespace {

constexpr std::size_t max_sweeps_compared = 2048;
// With NVLink SHARP off, a healthy node reaches about three quarters of its usual figure.
constexpr double wrong_anywhere = 2.0 / 3;
// A GPU's model says what its baseboard can do, and little about the network. This is less than one rail carries.
constexpr double wrong_on_any_network = 0.1;
// An average below this share of the large sizes looks alarming, so it is listed as a harmless oddity.
constexpr double low_average = 0.5;
// Repeats on the same hosts often differ on purpose, as in their NCCL_ALGO, so only a large gap between them is a
// fault.
constexpr double tolerance_among_repeats = 0.5;

struct SweepInFile {
  const Sweep* sweep;
  const std::string* file;
  std::string pool;  // only sweeps of one pool are compared
};

NodeName node_or_unnamed(std::string_view host) { return NodeName::parse(host).value_or(NodeName()); }

// nccl-tests names no collective, and only the all-reduce can be told from its figures. Other runs are taken to be
// alike if their files' names differ only in digits, and they have the same place among their hosts' runs in the file.
std::vector<SweepInFile> list_sweeps(std::span<const Findings> inputs) {
  std::vector<SweepInFile> runs;
  for (const Findings& input : inputs) {
    std::string name = input.file.substr(input.file.rfind('/') + 1);
    std::erase_if(name, is_digit);
    std::map<std::set<std::string>, unsigned> unnamed_runs;
    for (const Sweep& sweep : input.sweeps) {
      const SweepResult& result = sweep.result;
      std::string pool = std::to_string(sweep.hosts.size());
      if (result.library == "nccl-tests" && !result.payloads.empty() &&
          result.payloads.front().collective != Collective::all_reduce)
        pool += fmt::format("/{}/{}", name, ++unnamed_runs[sweep.hosts]);
      runs.push_back({&sweep, &input.file, std::move(pool)});
    }
  }
  return runs;
}

bool uses_whole_nodes(const Sweep& sweep, const Profile& profile) {
  const Figure* gpus = profile.find(Expect::gpus);
  return gpus == nullptr ||
         static_cast<double>(sweep.result.ranks) >= gpus->value * static_cast<double>(sweep.hosts.size());
}

// The controller's profile is chosen for its own sweeps, but a run that someone hands in may have any shape. A
// profile's limits across nodes were measured with every GPU in use, and those for single payloads on a pair of nodes.
Standards standards_for(const Sweep& sweep, const Profile* profile) {
  if (profile == nullptr || sweep.hosts.size() < 2 || !uses_whole_nodes(sweep, *profile)) return {};
  Profile fitted = *profile;
  if (sweep.hosts.size() > 2) fitted.payloads.clear();
  return {.profile = std::move(fitted)};
}

// The judge leaves a verdict open while all like sweeps share a node, and the controller then sweeps other pairs.
// `diagnose` cannot, so it compares such a run with its repeats. That can fail the run, but cannot pass it.
std::vector<SweepVerdict> verdicts_on(std::span<const SweepInFile> runs, const Profile* profile) {
  std::vector<Trial> trials;
  trials.reserve(runs.size());
  for (const SweepInFile& run : runs) {
    std::vector<NodeName> nodes;
    std::ranges::transform(run.sweep->hosts, std::back_inserter(nodes), node_or_unnamed);
    if (nodes.empty()) nodes.emplace_back();
    trials.emplace_back(run.sweep->result, std::move(nodes), run.pool, 0, standards_for(*run.sweep, profile));
  }
  const Standards usual;
  const Standards lenient{.tolerance = tolerance_among_repeats};
  const std::vector<Judgement> among_groups = judge_trials(trials, usual);
  for (Trial& trial : trials) trial.nodes.clear();
  const std::vector<Judgement> among_repeats = judge_trials(trials, lenient);

  std::vector<SweepVerdict> verdicts;
  verdicts.reserve(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    SweepVerdict& verdict = verdicts.emplace_back(verdict_on(trials[i], among_groups[i], usual));
    if (verdict.verdict != CheckOutcome::unknown) continue;
    if (const auto repeated = verdict_on(trials[i], among_repeats[i], lenient); repeated.verdict == CheckOutcome::fail)
      verdict = repeated;
  }
  return verdicts;
}

struct Floor {
  double least = 0;  // GB/s
  std::string text;
};

// The all-reduce floor of the `chosen` profile. With none chosen, a share of the floor for the GPU's model.
std::optional<Floor> floor_for(const Catalog& catalog, const Sweep& sweep, const Payload& large,
                               const Profile* chosen) {
  const SweepResult& result = sweep.result;
  const Profile* profile = chosen;
  if (profile == nullptr && result.library.starts_with("nccl")) profile = profile_for(result.model, catalog.profiles());
  // With two ranks, several collectives of nccl-tests look like an all-reduce.
  if (profile == nullptr || large.collective != Collective::all_reduce || result.ranks <= 2) return std::nullopt;
  const bool across = sweep.hosts.size() > 1;
  const Figure* figure = profile->find(across ? Expect::multi_node_all_reduce_gbytes : Expect::all_reduce_gbytes);
  if (figure == nullptr || !uses_whole_nodes(sweep, *profile)) return std::nullopt;
  const double known = across ? wrong_on_any_network : wrong_anywhere;
  return Floor{
      figure->value * floor_share_at(static_cast<double>(large.bytes)) * (chosen != nullptr ? 1 : known),
      fmt::format("the {} profile expects {} GB/s at 8 GiB ({})", profile->name, figure->value, figure->source)};
}

SweepSignals signals_of(const Catalog& catalog, const SweepInFile& run, const SweepVerdict& verdict,
                        const Profile* profile) {
  const Sweep& sweep = *run.sweep;
  const std::string& file = *run.file;
  SweepSignals shown{.hosts = sweep.hosts};
  const bool one_node = sweep.hosts.size() == 1;
  const auto flag = [&](std::string_view signature, const Quote& line, const std::string& detail) {
    shown.signals.push_back({.signature = std::string(signature),
                             .host = one_node && *sweep.hosts.begin() != "localhost" ? *sweep.hosts.begin() : "",
                             .component = {.kind = one_node ? ComponentKind::host : ComponentKind::network},
                             .file = file,
                             .line = line.number,
                             .last_line = line.number,
                             .text = line.text,
                             .detail = printable(detail, 300)});
  };
  if (sweep.result.outcome == SweepOutcome::wrong_results) flag("collective-wrong-results", sweep.wrong_line, "");
  const Payload* large = large_payload(sweep.result);
  if (sweep.result.outcome != SweepOutcome::measured || large == nullptr) return shown;

  const Quote& large_line = sweep.payload_lines.at(static_cast<std::size_t>(large - sweep.result.payloads.data()));
  const std::string reached = describe_bandwidth(*large);
  const auto floor = floor_for(catalog, sweep, *large, profile);
  // If a run across nodes has passed with a chosen profile, the judge has applied that profile's floor already.
  const bool floor_decides = one_node || profile == nullptr || verdict.verdict == CheckOutcome::unknown;
  if (verdict.verdict == CheckOutcome::fail) {
    flag("collective-slow", large_line, verdict.why);
  } else if (floor_decides && floor && large->bus_gbytes < floor->least) {
    flag("collective-slow", large_line, reached);
  } else if (sweep.average && *sweep.average < large->bus_gbytes * low_average) {
    flag("collective-average-low", sweep.average_line, "it reaches " + reached);
  }
  if (floor_share_at(static_cast<double>(large->bytes)) == 0) {
    shown.notes.push_back(fmt::format("{}: its sizes are too small to show the bandwidth; run it with '-e 8G'", file));
  } else if (floor) {
    shown.notes.push_back(fmt::format("{}: it reaches {}; {}{}", file, reached, floor->text,
                                      profile == nullptr ? ", which only --profile holds it to" : ""));
  }
  return shown;
}

}  // namespace

std::vector<SweepSignals> signals_of_sweeps(const Catalog& catalog, std::span<const Findings> inputs,
                                            const Profile* profile) {
  const std::vector<SweepInFile> runs = list_sweeps(inputs);
  std::vector<SweepSignals> all;
  all.reserve(runs.size());
  for (std::span<const SweepInFile> rest = runs; !rest.empty();) {
    const auto batch = rest.first(std::min(rest.size(), max_sweeps_compared));
    const std::vector<SweepVerdict> verdicts = verdicts_on(batch, profile);
    for (std::size_t i = 0; i < batch.size(); ++i) all.push_back(signals_of(catalog, batch[i], verdicts[i], profile));
    rest = rest.subspan(batch.size());
  }
  return all;
}

}  // namespace gpumend
