// Injects faults into model fabrics, and counts what the locator and plain bisection make of them.
// usage: bench-fabric SEEDS [TOPOLOGY]...

#include <algorithm>
#include <chrono>

#include "fabric/merge.h"
#include "fabric/readers.h"
#include "platform/file.h"
#include "simulation/safety/fabric_model.h"

namespace gpumend::sim {
namespace {

constexpr double wanted_accuracy = 0.98;

struct Score {
  double faults = 0;
  double found = 0;
  double findings = 0;
  double right = 0;
  double alone = 0;  // right, with one candidate or within one node
  double good_nodes_blamed = 0;
  std::vector<unsigned> rounds;

  void add(const std::vector<Defect>& injected, const std::vector<Finding>& named, unsigned taken) {
    faults += static_cast<double>(injected.size());
    findings += static_cast<double>(named.size());
    for (const Defect& fault : injected)
      found += std::ranges::any_of(named, [&](const Finding& each) { return fault.named_by(each); }) ? 1 : 0;
    for (const Finding& finding : named) {
      const bool is_right = std::ranges::any_of(injected, [&](const Defect& each) { return each.named_by(finding); });
      right += is_right ? 1 : 0;
      alone += is_right && (finding.within_node || finding.links.size() + finding.switches.size() == 1) ? 1 : 0;
      good_nodes_blamed += !is_right && (finding.within_node || finding.node) ? 1 : 0;
    }
    rounds.push_back(taken);
  }

  [[nodiscard]] double precision() const { return findings == 0 ? 1 : right / findings; }
  [[nodiscard]] double recall() const { return faults == 0 ? 1 : found / faults; }
  [[nodiscard]] double mean_rounds() const {
    double sum = 0;
    for (const unsigned each : rounds) sum += each;
    return sum / static_cast<double>(rounds.size());
  }
};

// Halves each group that fails, all at once, and then sets each node of a failing pair beside a good one. It is
// told what a healthy group reaches. It knows only nodes, and gets the credit for a node's cable too.
std::pair<std::vector<Finding>, unsigned> bisect(FabricModel& model, const Graph& graph) {
  using Group = std::vector<NodeName>;
  const auto fails = [&](const Group& group) {
    const SweepResult result = model.sweep(group);
    const auto rails = static_cast<double>(result.ranks) / static_cast<double>(group.size());
    return result.outcome == SweepOutcome::error ||
           (!result.payloads.empty() && result.payloads.back().bus_gbytes < 0.9 * 48 * rails);
  };
  std::vector<Group> groups(1);
  for (const IdleNode& node : model.nodes()) groups.front().push_back(node.name);
  Group good;
  Group suspects;
  unsigned rounds = 0;
  for (; !groups.empty(); ++rounds) {
    for (const Group& group : std::exchange(groups, {})) {
      const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
      if (!fails(group)) {
        good.insert(good.end(), group.begin(), group.end());
      } else if (group.size() < 4) {
        suspects.insert(suspects.end(), group.begin(), group.end());
      } else {
        groups.insert(groups.end(), {{group.begin(), middle}, {middle, group.end()}});
      }
    }
  }
  std::vector<Finding> findings;
  for (std::size_t i = 0; i < suspects.size() && !good.empty(); ++i) {
    if (!fails({suspects[i], good[i % good.size()]})) continue;
    Finding& finding =
        findings.emplace_back(Finding{.candidates = {"the node " + suspects[i].str()}, .within_node = true});
    for (const auto link : graph.links_of(suspects[i])) finding.links.push_back(graph.links()[link].id());
  }
  return {findings, rounds + (suspects.empty() ? 0 : 1)};
}

struct Case {
  std::string name;
  std::vector<std::pair<Site, int>> counts;
  std::vector<double> losses;  // taken in turn
  bool intermittent = false;
  std::size_t lost = 0;
  bool targeted = true;  // for precision and recall
  unsigned most_rounds = 0;
};

// Each fault is drawn as if it were the only one, so that one may hide another, such as a bad node under a dead leaf.
std::vector<Defect> draw_faults(FabricModel& model, const Case& given, std::uint64_t seed) {
  std::vector<Defect> faults;
  for (const auto& [site, count] : given.counts) {
    const std::size_t wanted = faults.size() + static_cast<std::size_t>(count);
    // A small topology may not have that many.
    for (int tries = 0; faults.size() < wanted && tries < 100 * count; ++tries) {
      const double loss = given.losses[(seed + faults.size()) % given.losses.size()];
      const auto fault = model.draw(site, loss, given.intermittent);
      if (fault && std::ranges::count(faults, fault->name, &Defect::name) == 0) faults.push_back(*fault);
    }
  }
  return faults;
}

// Both methods are charged for every round until they stop by themselves.
bool run(const Links& links, const Case& given, std::uint64_t seeds) {
  const Graph graph(links);
  Score ours;
  unsigned late = 0;
  Score plain;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    FabricModel model(links, seed);
    model.lost = given.lost;
    model.faults = draw_faults(model, given, seed);
    Locator locator(graph, model.names(), {}, {}, seed);
    model.answer(locator);
    ours.add(model.faults, locator.findings(), locator.rounds());
    late += given.most_rounds > 0 && locator.rounds() > given.most_rounds ? 1U : 0U;
    const auto [findings, rounds] = bisect(model, graph);
    plain.add(model.faults, findings, rounds);
  }
  const unsigned most = std::ranges::max(ours.rounds);
  const bool met = (!given.targeted || std::min(ours.precision(), ours.recall()) >= wanted_accuracy) &&
                   (given.most_rounds == 0 || most <= given.most_rounds);
  fmt::print("  {:34} {:9.3f} {:6.3f} {:5.0f}% {:6.0f} {:6.1f} {:4}  | {:9.3f} {:6.3f} {:6.1f}{}\n", given.name,
             ours.precision(), ours.recall(), 100 * ours.alone / std::max(1.0, ours.right), ours.good_nodes_blamed,
             ours.mean_rounds(), most, plain.precision(), plain.recall(), plain.mean_rounds(),
             met        ? ""
             : late > 0 ? fmt::format("  MISSED: {} late", counted(late, "seed"))
                        : "  MISSED");
  std::fflush(stdout);
  return met;
}

bool run_all(const std::string& name, const Links& links, std::uint64_t seeds, bool with_round_targets) {
  fmt::print(
      "\n{}\n  {:34} precision recall  alone blamed rounds most  | precision recall rounds "
      "(bisection)\n",
      name, "");
  const std::vector<double> all{1, 0.5, 0.25, 0.15};
  std::vector<Case> cases{{.name = "no fault", .losses = all}};
  for (const auto& [site, count] : {std::pair{Site::node, 5}, {Site::cable, 5}, {Site::leaf, 1}}) {
    for (const double loss : all) {
      cases.push_back({.name = fmt::format("{}, {}", counted(static_cast<std::uint64_t>(count), name_of(site)),
                                           loss == 1 ? "dead" : fmt::format("{:.0f}% slow", 100 * loss)),
                       .counts = {{site, count}},
                       .losses = {loss},
                       .most_rounds = with_round_targets && site == Site::node ? 3U : 0U});
    }
  }
  const std::vector<std::pair<Site, int>> mixed{{Site::leaf, 2}, {Site::node, 5}, {Site::cable, 2}};
  cases.push_back({.name = "5 nodes, 2 cables, 2 leaves",
                   .counts = mixed,
                   .losses = all,
                   .most_rounds = with_round_targets ? 5U : 0U});
  cases.push_back({.name = "the same, 5% of sweeps lost", .counts = mixed, .losses = all, .lost = 5});
  for (const auto& [site, count] : {std::pair{Site::node, 5}, {Site::cable, 5}, {Site::leaf, 1}})
    cases.push_back({fmt::format("intermittent {}", site), {{site, count}}, all, true, 0, false});
  cases.push_back({"1 uplink, with no counters", {{Site::uplink, 1}}, all, false, 0, false});
  bool met = true;
  for (const Case& each : cases) met = run(links, each, seeds) && met;
  return met;
}

bool time_planning(const FatTree& tree) {
  const Links links = build(tree);
  FabricModel model(links, 1);
  model.faults = draw_faults(model, {.counts = {{Site::leaf, 5}, {Site::node, 100}}, .losses = {0.25}}, 0);
  auto started = std::chrono::steady_clock::now();
  Locator locator(Graph(links), model.names(), {}, {}, 1);
  std::vector<double> times;
  while (true) {
    const std::vector<Pair> pairs = locator.plan(model.nodes());
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
    if (pairs.empty()) break;
    for (const Pair& pair : pairs) locator.take(pair, model.sweep(pair));
    started = std::chrono::steady_clock::now();
    locator.weigh();
  }
  fmt::print("{} nodes with {}, 105 faults, {} found: weighing and planning each round took {:.2f} s\n", tree.nodes,
             counted(tree.rails, "rail"), locator.findings().size(), fmt::join(times, ", "));
  return std::ranges::max(times) < 1;
}

// A capture whose hosts are nodes if they have the usual number of rails.
Result<Links> load(const std::string& path) {
  Survey survey;
  const auto read =
      read_file(path, 64U << 20U).and_then([&](const std::string& text) { return read_survey(text, "", survey); });
  if (!read) return fail("{}: {}", path, read.error().message);
  Links links = merge({}, survey, {}, {}).links;
  std::map<std::optional<NodeName>, std::size_t> rails;
  for (const auto& [id, link] : links) rails[link.node] += link.node ? 1U : 0U;
  const std::size_t usual = std::ranges::max_element(rails, {}, [](const auto& each) { return each.second; })->second;
  for (auto& [id, link] : links) {
    if (rails[link.node] < usual) link.node.reset();
  }
  return links;
}

int measure(std::span<char*> arguments) {
  const std::uint64_t seeds = to_number<std::uint64_t>(arguments.size() > 1 ? arguments[1] : "").value_or(200);
  fmt::print("All faults are simulated, with 3% noise; {} seeds for each row.\n", seeds);
  bool met = time_planning({.nodes = 12'500, .per_leaf = 32, .spines = 16, .leaves_per_pod = 32});
  met = time_planning({.nodes = 12'500, .per_leaf = 32, .rails = 8, .spines = 16, .leaves_per_pod = 4}) && met;
  met = run_all("232 nodes, two tiers", build({.nodes = 232, .spines = 8}), seeds, true) && met;
  met =
      run_all("232 nodes, eight rails", build({.nodes = 232, .per_leaf = 32, .rails = 8, .spines = 16}), seeds, true) &&
      met;
  met = run_all("1,024 nodes, three tiers", build({.nodes = 1024, .spines = 8, .leaves_per_pod = 8}), seeds, false) &&
        met;
  for (const char* path : arguments.subspan(std::min<std::size_t>(2, arguments.size()))) {
    const auto links = load(path);
    if (!links) throw std::runtime_error(links.error().message);
    const std::string name = std::filesystem::path(path).filename();
    met =
        run_all(fmt::format("{}, {} nodes", name, FabricModel(*links, 0).nodes().size()), *links, seeds, false) && met;
  }
  fmt::print("\n{}\n", met ? "Every target is met." : "A target is missed.");
  return met ? 0 : 1;
}

}  // namespace
}  // namespace gpumend::sim

int main(int argc, char** argv) {
  try {
    return gpumend::sim::measure({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
