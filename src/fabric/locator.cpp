// Turns sweeps into observations: the elements that each sweep crossed, and how strongly it suggests a fault among
// them.

#include "fabric/locator.h"

#include <algorithm>
#include <numeric>

#include "detect/diagnosis/nodes.h"
#include "fabric/readers.h"

namespace gpumend {
namespace {

// The odds of a fault before any test. Only their rough sizes matter, since two failures outweigh any of them.
constexpr double node_odds = 0.01;
constexpr double link_odds = 0.003;
constexpr double switch_odds = 0.002;
constexpr double hinted = 30;

}  // namespace

Locator::Locator(Graph graph, const std::set<NodeName>& wanted, const std::set<std::string>& hints, Standards standards,
                 std::uint64_t turn)
    : graph_(std::move(graph)), standards_(std::move(standards)), turn_(turn) {
  for (const std::string& id : hints) hints_.insert(graph_.find_link(id));
  const auto is_hinted = [&](Index link) { return hints_.contains(link); };
  for (Index link = 0; link < graph_.links().size(); ++link)
    add({Kind::link, link}, link_odds * (is_hinted(link) ? hinted : 1));
  for (Index layer = 0; layer < graph_.layers().size(); ++layer) {
    add({Kind::layer, layer}, switch_odds);
    add({Kind::bundle, layer},
        switch_odds * (std::ranges::any_of(graph_.layers()[layer].uplinks, is_hinted) ? hinted : 1));
  }
  for (const NodeName& name : wanted) member(name).wanted = true;
}

Element Locator::add(const Part& part, double prior) {
  parts_.push_back(part);
  priors_.push_back(prior);
  beliefs_.push_back({prior, 1});
  tries_.push_back(0);
  blamed_.push_back(false);
  seen_.push_back(false);
  return static_cast<Element>(parts_.size() - 1);
}

Locator::Member& Locator::member(const NodeName& name) {
  const auto [found, fresh] = members_.try_emplace(name);
  if (fresh) found->second.element = add({.kind = Kind::node, .nodes = {name}}, node_odds);
  return found->second;
}

std::vector<Element> Locator::between(std::span<const Index> from, std::span<const Index> to) const {
  std::vector<Element> crossed(from.begin(), from.end());
  crossed.insert(crossed.end(), to.begin(), to.end());
  const Graph::Path path = graph_.path(from, to);
  for (const Index layer : path.layers) crossed.push_back(layer_element(layer));
  for (const Index layer : path.bundles) crossed.push_back(bundle_element(layer));
  return crossed;
}

std::vector<Element> Locator::crossed_by(const Pair& pair) const {
  std::vector<Element> crossed = between(graph_.links_of(pair[0]), graph_.links_of(pair[1]));
  for (const NodeName& name : pair) crossed.push_back(members_.at(name).element);
  return crossed;
}

std::vector<Graph::Index> Locator::on_rail(const Rail& rail, const NodeName& node) const {
  std::vector<Index> links;
  for (const Index link : graph_.links_of(node)) {
    const Port& end = graph_.links()[link].far;
    const auto is_it = [&](const RailPort& port) {
      if (port.host != node.str()) return false;
      return end.guid.empty() ? !end.name.empty() && end.name == port.interface : end.guid == port.guid;
    };
    // A link that was only declared, and never observed, stands for all of the node's links.
    if (!observed(graph_.links()[link].source) || std::ranges::any_of(rail.ports, is_it)) links.push_back(link);
  }
  return links;
}

void Locator::take(const Pair& pair, const SweepResult& result) {
  SweepResult plain = result;
  for (Rail& rail : plain.rails) {
    for (RailPort& port : rail.ports) {
      port.guid = plain_guid(port.guid);
      for (const NodeName& name : pair) {
        if (port.host != name.str() && short_host(port.host) != short_host(name.str())) continue;
        port.host = name.str();
        graph_.claim(port.guid, name, device_name(port.adapter));
      }
    }
  }
  for (const NodeName& name : pair) member(name).missing_results += result.outcome == SweepOutcome::no_result ? 1 : 0;
  trials_.emplace_back(plain, std::vector(pair.begin(), pair.end()), member(pair[0]).pool, 0, standards_);
  rounds_.push_back(round_);
}

void Locator::observe(std::size_t index) {
  const Trial& trial = trials_[index];
  const Judgement& judgement = judgements_[index];
  if (!judgement.share) return;
  const Pair pair{trial.nodes[0], trial.nodes[1]};
  const auto ratio_of = [&](double share) { return likelihood_ratio(share, standards_.tolerance, judgement.noise); };
  const auto note = [&](std::vector<Element> crossed, double share) {
    // Routes are often fixed, so one bad cable among many uplinks shows only between certain nodes.
    const auto is_bundle = [&](Element each) {
      return parts_[each].kind == Kind::bundle && graph_.layers()[parts_[each].index].uplinks.size() > 1;
    };
    if (std::ranges::any_of(crossed, is_bundle) && (ratio_of(share) > 1 || routes_.contains(pair))) {
      if (!routes_.contains(pair)) routes_.emplace(pair, add({.kind = Kind::route, .nodes = pair}, link_odds));
      crossed.push_back(routes_.at(pair));
    }
    observations_.push_back({std::move(crossed), ratio_of(share)});
    trial_of_.push_back(index);
  };

  const std::vector<double>& shares = judgement.rails;
  std::vector<std::vector<Element>> rails;
  for (const Rail& rail : std::span(trial.rails).first(shares.size())) {
    const std::vector<Index> from = on_rail(rail, pair[0]);
    const std::vector<Index> to = on_rail(rail, pair[1]);
    const auto is_own = [&](const std::vector<Index>& own) {
      return !own.empty() && observed(graph_.links()[own.front()].source);
    };
    if (is_own(from) && is_own(to)) rails.push_back(between(from, to));
  }
  const bool by_rail = shares.size() > 1 && rails.size() == shares.size();
  const bool a_rail_failed = !shares.empty() && ratio_of(std::ranges::min(shares)) > 1;
  if (!by_rail || (!a_rail_failed && ratio_of(*judgement.share) > 1))
    return note(crossed_by(pair),
                a_rail_failed ? std::min(*judgement.share, std::ranges::min(shares)) : *judgement.share);

  std::vector<Element> nodes{members_.at(pair[0]).element, members_.at(pair[1]).element};
  const auto [worst, best] = std::ranges::minmax(shares);
  const double mean = std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
  const bool alike = best < 1 - judgement.noise && best - worst < 6 * judgement.noise;
  if (ratio_of(alike ? mean : best) > 1) {  // the fault is in something that all rails share
    std::ranges::copy_if(rails.front(), std::back_inserter(nodes), [&](Element each) {
      return std::ranges::all_of(rails, [&](const auto& rail) { return std::ranges::count(rail, each) > 0; });
    });
    observations_.push_back({std::move(nodes), ratio_of(mean)});
    trial_of_.push_back(index);
    return;
  }
  for (std::size_t rail = 0; rail < rails.size(); ++rail) {
    if (ratio_of(shares[rail]) > 1) {
      note(std::move(rails[rail]), shares[rail]);
    } else {
      observations_.push_back({std::move(rails[rail]), ratio_of(shares[rail])});
      trial_of_.push_back(index);
    }
  }
  // The route has passed only if every rail has.
  if (const auto route = routes_.find(pair); route != routes_.end() && !a_rail_failed) nodes.push_back(route->second);
  note(std::move(nodes), a_rail_failed ? best : mean);
}

void Locator::weigh() {
  for (Trial& trial : trials_)
    trial.height = graph_.path(graph_.links_of(trial.nodes[0]), graph_.links_of(trial.nodes[1])).height;
  judgements_ = judge_trials(trials_, standards_);
  observations_.clear();
  trial_of_.clear();
  for (std::size_t trial = 0; trial < trials_.size(); ++trial) observe(trial);
  seen_.assign(parts_.size(), false);
  for (const Observation& each : observations_) {
    for (const Element element : each.crossed) seen_[element] = true;
  }
  Inference inference = infer(priors_, observations_);
  beliefs_ = std::move(inference.beliefs);
  culprits_ = std::move(inference.culprits);
  blame_culprits();
}

bool Locator::in_doubt(Element element) const {
  return beliefs_[element].faulty > std::max(0.02, 2 * priors_[element]);
}

// A result that another fault explains says nothing about this element.
bool Locator::cleared(Element element) const {
  return !blamed_[element] && !in_doubt(element) && beliefs_[element].steady < 0.5;
}

std::vector<NodeName> Locator::untested() const {
  std::vector<NodeName> names;
  for (const auto& [name, each] : members_) {
    if (each.wanted && !seen_[each.element]) names.push_back(name);
  }
  return names;
}

Locator::Tested Locator::tested() const {
  Tested tested;
  for (const auto& [name, each] : members_) {
    const auto sound = [&](Index link) { return !seen_[link] || cleared(link); };
    if (seen_[each.element])
      tested.nodes[name] = cleared(each.element) && std::ranges::all_of(graph_.links_of(name), sound);
  }
  for (Index layer = 0; layer < graph_.layers().size(); ++layer) {
    if (!seen_[bundle_element(layer)]) continue;
    for (const std::string& name : graph_.layers()[layer].switches)
      tested.uplinks[name] = cleared(bundle_element(layer));
  }
  return tested;
}

}  // namespace gpumend
