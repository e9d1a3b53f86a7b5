#include "engine/link/test_conclusions.h"

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr std::size_t doubts_kept = 20;

std::string summary_of(const Finding& finding) {
  const std::string_view what = finding.outcome == SweepOutcome::wrong_results ? "gives wrong results"
                                : finding.outcome == SweepOutcome::error       ? "fails"
                                                                               : "is slow";
  return fmt::format("{} {}{} in sweeps ({:.1f}% sure{})", join(finding.candidates, " or "), what,
                     finding.intermittent ? " at times" : "", std::min(99.9, 100 * finding.confidence),
                     finding.candidates.size() > 1 ? "; they cannot be told apart" : "");
}

}  // namespace

void TestConclusions::conclude(RunningTest& running) {
  FabricTest test = std::move(running.test);
  test.findings = running.locator.findings();
  test.doubts = running.locator.doubts();
  test.untested = running.locator.untested();
  const auto passes = std::ranges::count(running.verdicts, CheckOutcome::pass, &SweepVerdict::verdict);
  const bool routine = running.routine;
  take_coverage(running);

  std::vector<std::string> parts;
  parts.reserve(test.findings.size());
  for (const Finding& finding : test.findings) parts.push_back(summary_of(finding));
  if (!test.doubts.empty()) {
    parts.push_back(fmt::format("{} failed {}. {}", counted(test.doubts.size(), "sweep"),
                                passes == 0 ? "and none passed, so the fault is in what all share, or in the limits"
                                            : "for no cause that could be located",
                                test.doubts.back()));
  }
  std::string why = running.last_blank.empty() ? "not idle, or with no partner" : running.last_blank;
  if (running.last_blank.empty() && passes == 0 && !running.verdicts.empty()) why = running.verdicts.back().why;
  std::vector<std::string> names;
  names.reserve(test.untested.size());
  for (const NodeName& name : test.untested) names.push_back(name.str());
  if (!names.empty()) parts.push_back(fmt::format("there is no result for {} ({})", some_of(names), why));
  // The test also reports the faults of a named node's partners, and a reader must not take them for that node's.
  const Locator::Tested tested = running.locator.tested();
  const auto cleared = [&](const NodeName& name) { return tested.nodes.contains(name) && tested.nodes.at(name); };
  if (!parts.empty() && !test.nodes.empty() && std::ranges::all_of(test.nodes, cleared))
    parts.insert(parts.begin(), "every node that was asked for passed, but not all of its partners");
  if (parts.empty())
    parts.push_back(passes > 0 ? counted(static_cast<std::uint64_t>(passes), "sweep") + " passed"
                               : "no two nodes were idle");

  const bool all_fail = passes == 0 && !test.doubts.empty();
  FabricTestState state = passes > 0 && test.doubts.empty() && test.untested.empty() ? FabricTestState::passed
                                                                                     : FabricTestState::inconclusive;
  if (!test.findings.empty() || all_fail) state = FabricTestState::failed;
  const std::string outcome = join(parts, "; ");
  const std::string text =
      printable(fmt::format("Test {} of the fabric ({}) {}: {}", test.id, test.reason,
                            state == FabricTestState::inconclusive ? "was inconclusive" : name_of(state), outcome),
                2000);
  if (!routine || state == FabricTestState::failed || !test.doubts.empty()) out_.log(HistoryKind::validation, text);
  if (all_fail || (passes == 0 && !running.last_blank.empty())) page_daily("sweeps", text);
  // One unexplained failure alone is often a fluke.
  if (!all_fail && test.doubts.size() > 1)
    page_daily("doubts", fmt::format("{}. 'gpumend fabric sweeps --test {}' lists the pairs", text, test.id));

  tests_.running.reset();
  schedule_.query_idle_at(now_ + (tests_.queue.empty() ? settings().every : 0s));
  for (const Finding& finding : test.findings) take_finding(test, finding);
  test.doubts.resize(std::min(test.doubts.size(), doubts_kept));
  end_test(std::move(test), state, outcome);
}

void TestConclusions::take_coverage(const RunningTest& running) {
  const auto note = [&](const std::string& name, bool passed) {
    changes_.coverage.push_back(coverage_.note(name, running.began, passed));
  };
  const Locator::Tested tested = running.locator.tested();
  for (const auto& [node, passed] : tested.nodes) {
    note(node_coverage(node), passed);
    if (passed) take_back_reservation(node);
    const auto enrolled = fleet_.nodes.find(node);
    if (enrolled == fleet_.nodes.end() || !awaits_sweep(enrolled->second.record)) schedule_.no_longer_want(node);
  }
  for (const auto& [name, passed] : tested.uplinks) note(uplink_coverage(name), passed);
  if (std::ranges::any_of(fabric_.incidents.open(),
                          [](const auto& each) { return each.second.template in<phase::Validating>(); }))
    surveys_.hurry();

  // A sweep shows which node an unnamed adapter belongs to.
  std::optional<Links> named;
  for (const Link& link : running.locator.graph().links()) {
    const auto known = link.node ? fabric_.links().find(link.id()) : fabric_.links().end();
    if (known == fabric_.links().end() || known->second.node || link.far.guid.empty() ||
        known->second.far.guid != link.far.guid)
      continue;
    if (!named) named = fabric_.links();
    named->at(link.id()).far = link.far;
    named->at(link.id()).node = link.node;
  }
  if (named) topology_.set_links(std::move(*named));
}

void TestConclusions::take_finding(const FabricTest& test, const Finding& finding) {
  const auto link = finding.links.size() == 1 ? fabric_.links().find(finding.links.front()) : fabric_.links().end();
  const bool one_link = link != fabric_.links().end() && finding.candidates.size() == 1;
  const std::string summary = summary_of(finding);
  // If the fault could be the node's or its switch's, the node is blamed, since it is known to slow its jobs.
  if (finding.node) {
    if (!fleet_.nodes.contains(*finding.node))
      return page_daily(node_coverage(*finding.node),
                        fmt::format("{} has no agent, so it stays in service, but {}", finding.node->str(), summary));
    const Signal signal{
        .signature = finding.outcome == SweepOutcome::wrong_results ? "collective-wrong-results"
                     : finding.outcome == SweepOutcome::error       ? "collective-failed"
                                                                    : "collective-slow",
        .component = {.kind = ComponentKind::network, .name = one_link ? link->second.far.name : ""},
        .file = std::string(from_fabric),
        .text = printable(fmt::format("Test {} of the fabric: {}. {}", test.id, summary, join(finding.evidence, ". "))),
        .detail = printable(summary, 300)};
    return tell_node(*finding.node, [&](NodeStep& each) { each.fabric_signals().take(signal); });
  }
  std::string device = finding.switches.empty() ? "" : finding.switches.front();
  if (const auto first = finding.links.empty() ? Graph::none : fabric_.graph().find_link(finding.links.front());
      device.empty() && first != Graph::none) {
    const Graph::Index layer = fabric_.graph().layer_below(first);
    device = one_link || layer == Graph::none ? fabric_.graph().links()[first].near.device
                                              : fabric_.graph().layers()[layer].switches.front();
  }
  const auto name = NodeName::parse(device);
  if (!name) return;  // it has left the topology since
  faults_.open({.signature = one_link ? "link-slow" : "fabric-slow",
                .device = *name,
                .link = one_link ? std::optional(link->second) : std::nullopt,
                .switches = finding.switches,
                .links = finding.links,
                .swept = true,
                .summary = summary,
                .evidence = finding.evidence});
}

void TestConclusions::end_test(FabricTest test, FabricTestState state, const std::string& outcome) {
  test.state = state;
  test.ended = now_;
  test.outcome = printable(outcome, 2000);
  changes_.tests.push_back(std::move(test));
}

void TestConclusions::take_back_reservation(const NodeName& name) {
  if (tests_.unknown_reservations.erase(name) == 0) return;
  tell_node(name, [](NodeStep& each) { each.take_back_reservation(); });
}

}  // namespace gpumend
