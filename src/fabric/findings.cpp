// Turns the likeliest culprits into findings, where the evidence is strong enough.

#include <algorithm>

#include "base/text.h"
#include "fabric/locator.h"

namespace gpumend {
namespace {

constexpr double sure = 0.95;
constexpr std::size_t lines_kept = 6;

}  // namespace

SweepVerdict Locator::verdict(std::size_t index) const {
  return verdict_on(trials_[index], judgements_[index], standards_);
}

std::string Locator::describe_trial(std::size_t trial) const {
  const std::vector<NodeName>& nodes = trials_[trial].nodes;
  return fmt::format("Round {}, {} with {}: {}", rounds_[trial], nodes[0].str(), nodes[1].str(), verdict(trial).why);
}

// Replaces a route with the uplinks that it may take, and then narrows the candidates by their error counters.
std::vector<Element> Locator::narrowed(const Culprit& culprit) const {
  std::vector<Element> elements;
  for (const Element element : culprit.elements) {
    if (parts_[element].kind != Kind::route) {
      elements.push_back(element);
      continue;
    }
    std::ranges::copy_if(observations_[culprit.failures.back()].crossed, std::back_inserter(elements),
                         [&](Element each) {
                           return parts_[each].kind == Kind::bundle && std::ranges::count(culprit.elements, each) == 0;
                         });
  }
  // Error counters decide between the candidates that sweeps cannot tell apart.
  std::vector<Element> hinted;
  for (const Element element : elements) {
    const Part& part = parts_[element];
    if (part.kind == Kind::link && hints_.contains(part.index)) hinted.push_back(element);
    if (part.kind != Kind::bundle) continue;
    std::ranges::copy_if(graph_.layers()[part.index].uplinks, std::back_inserter(hinted),
                         [&](Index link) { return hints_.contains(link); });
  }
  return hinted.empty() ? elements : hinted;
}

void Locator::name_candidate(Element element, Finding& finding) const {
  const Part& part = parts_[element];
  if (part.kind == Kind::node) {
    finding.node = part.nodes[0];
    finding.candidates.push_back("the node " + part.nodes[0].str());
    return;
  }
  if (part.kind == Kind::link) {
    const Link& link = graph_.links()[part.index];
    if (link.node) finding.node = link.node;
    finding.within_node = finding.within_node && link.node;
    finding.links.push_back(link.id());
    finding.candidates.push_back("the link " + link.str());
    return;
  }
  const Graph::Layer& layer = graph_.layers()[part.index];
  const std::string names = some_of(layer.switches, 4);
  finding.within_node = false;
  if (part.kind == Kind::layer) {
    finding.switches.insert(finding.switches.end(), layer.switches.begin(), layer.switches.end());
    finding.candidates.push_back((layer.switches.size() == 1 ? "the switch " : "one of the switches ") + names);
    return;
  }
  for (const Index link : layer.uplinks) finding.links.push_back(graph_.links()[link].id());
  if (layer.uplinks.empty())
    finding.switches.insert(finding.switches.end(), layer.switches.begin(), layer.switches.end());
  finding.candidates.push_back(layer.uplinks.size() == 1 ? "the link " + graph_.links()[layer.uplinks.front()].str()
                                                         : "an uplink of " + names);
}

void Locator::blame_culprits() {
  findings_.clear();
  blamed_.assign(parts_.size(), false);
  explained_.assign(trials_.size(), false);
  // If no sweep passes, the test or its limits are more likely at fault than the fabric.
  if (std::ranges::all_of(observations_, &Observation::failed)) return;
  std::vector<std::vector<Element>> named;
  for (const Culprit& culprit : culprits_) {
    std::set<std::size_t> trials;
    std::set<unsigned> rounds;
    for (const std::size_t each : culprit.failures) {
      trials.insert(trial_of_[each]);
      rounds.insert(rounds_[trial_of_[each]]);
    }
    std::set<std::optional<NodeName>> nodes{std::nullopt};
    for (const Element each : culprit.elements) {
      if (parts_[each].kind == Kind::node) nodes.insert(parts_[each].nodes[0]);
      if (parts_[each].kind == Kind::link) nodes.insert(graph_.links()[parts_[each].index].node);
    }
    // If the candidates span two nodes, one of those is only a healthy partner, so neither is blamed yet.
    if (culprit.confidence < sure || rounds.size() < 2 || nodes.size() > 2) continue;
    for (const Element each : culprit.elements) blamed_[each] = true;

    // Failing routes that share a cable become one finding.
    std::vector<Element> elements = narrowed(culprit);
    const auto shared = [&](Element each) { return std::ranges::count(elements, each) > 0; };
    const auto earlier =
        std::ranges::find_if(named, [&](const auto& each) { return std::ranges::any_of(each, shared); });
    const auto place = static_cast<std::size_t>(earlier - named.begin());
    if (earlier == named.end()) {
      named.push_back(std::move(elements));
      findings_.push_back({.intermittent = culprit.intermittent, .confidence = culprit.confidence});
    } else {
      std::erase_if(*earlier, std::not_fn(shared));
    }
    Finding& finding = findings_[place];
    // The latest sweeps are kept as evidence, since they were planned to test this culprit.
    for (const std::size_t trial : trials) {
      explained_[trial] = true;
      finding.outcome = std::max(finding.outcome, trials_[trial].outcome);
      if (finding.evidence.size() == lines_kept) finding.evidence.erase(finding.evidence.begin());
      finding.evidence.push_back(describe_trial(trial));
    }
  }
  for (std::size_t i = 0; i < findings_.size(); ++i) {
    findings_[i].within_node = true;
    for (const Element each : named[i]) name_candidate(each, findings_[i]);
  }
}

std::vector<std::string> Locator::doubts() const {
  std::vector<std::string> doubts;
  for (std::size_t trial = 0; trial < judgements_.size(); ++trial) {
    if (!explained_[trial] && verdict(trial).verdict == CheckOutcome::fail) doubts.push_back(describe_trial(trial));
  }
  return doubts;
}

}  // namespace gpumend
