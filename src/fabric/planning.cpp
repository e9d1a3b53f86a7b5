// Chooses which nodes to test together.

#include <algorithm>
#include <cmath>
#include <list>

#include "fabric/locator.h"

namespace gpumend {
namespace {

constexpr unsigned max_missing_results = 2;
constexpr unsigned max_tries = 6;
// With this many pairs, each has like groups to be compared with.
constexpr std::size_t fewest_pairs = 4;
constexpr std::size_t choices = 6;
constexpr std::size_t max_nodes_examined = 200;
// A test that would probably fail for another reason shows nothing.
constexpr double max_other_failure_chance = 0.9;

std::uint64_t shuffled(const NodeName& name, std::uint64_t turn) {
  std::uint64_t hash = turn * 0x9e3779b97f4a7c15U;
  for (const char c : name.str()) hash = ((hash ^ static_cast<unsigned char>(c)) * 0xd6e8feb86659fd93U) ^ (hash >> 29U);
  return hash;
}

}  // namespace

// One round among the free nodes of one pool.
class Locator::Round {
 public:
  Round(Locator& locator, const std::vector<NodeName>& idle, std::vector<Pair>& pairs)
      : locator_(&locator), graph_(&locator.graph_), free_(idle.begin(), idle.end()), pairs_(&pairs) {
    for (const Culprit& culprit : locator.culprits_) {
      for (const Element each : culprit.elements) {
        const Kind kind = locator.parts_[each].kind;
        if (locator.blamed_[each] && culprit.elements.size() > 1 && (kind == Kind::layer || kind == Kind::bundle))
          tied_.insert(each);
      }
    }
  }

  // Each leaf gets one pair of its own, to tell its faults from those of its uplinks. The other pairs cross the tree.
  void survey() {
    std::vector<NodeName> nodes;
    std::vector<NodeName> others;
    for (const NodeName& name : free_) (locator_->members_.at(name).wanted ? nodes : others).push_back(name);
    if (nodes.empty()) return;
    std::ranges::sort(others, {}, [&](const NodeName& each) { return shuffled(each, locator_->turn_); });
    for (; !others.empty() && (nodes.size() < 2 * fewest_pairs || nodes.size() % 2 == 1); others.pop_back())
      nodes.push_back(others.back());

    std::map<std::vector<Index>, std::vector<NodeName>> leaves;
    for (const NodeName& name : nodes) {
      std::vector<Index> place =
          graph_->layers_over(graph_->links_of(name).first(graph_->links_of(name).empty() ? 0 : 1));
      std::ranges::reverse(place);
      leaves[place].push_back(name);
    }
    nodes.clear();
    for (auto& [place, names] : leaves) {
      std::ranges::sort(names, {}, [&](const NodeName& each) { return shuffled(each, locator_->turn_); });
      const bool own_pair = names.size() >= 4;
      if (own_pair) take(names[0], names[1]);
      nodes.insert(nodes.end(), names.begin() + (own_pair ? 2 : 0), names.end());
    }
    // Pairing one half with a shuffle of the other spreads a leaf's partners over several leaves.
    const std::size_t half = nodes.size() / 2;
    std::vector<NodeName> far(nodes.begin() + static_cast<std::ptrdiff_t>(half), nodes.end());
    if (leaves.size() > 4)
      std::ranges::sort(far, {}, [&](const NodeName& each) { return shuffled(each, ~locator_->turn_); });
    for (std::size_t i = 0; i < half; ++i) take(nodes[i], far[i]);
  }

  void retest() {
    rank_partners();
    for (const Element target : targets()) {
      if (aimed_at_.contains(target)) continue;
      const Part& part = locator_->parts_[target];
      best_ = {max_other_failure_chance, {}};
      if (part.kind == Kind::route) {
        consider(target, part.nodes[0], part.nodes[1]);
      } else if (part.kind == Kind::node || part.kind == Kind::link) {
        consider_partners(
            target, part.kind == Kind::node ? part.nodes[0] : graph_->links()[part.index].node.value_or(NodeName()));
      } else {
        for (const NodeName& name : best_under(part.index, {})) consider_partners(target, name);
      }
      if (best_.first >= max_other_failure_chance) continue;
      ++locator_->tries_[target];
      // This sweep also clears the elements on its path that have no failure against them.
      for (const Element each : locator_->crossed_by(best_.second)) {
        if (each == target || locator_->in_doubt(each) || chance(target) > 0.3 || best_.first > 0.3) continue;
        aimed_at_.insert(each);
        if (locator_->beliefs_[each].steady >= 0.1) ++locator_->tries_[each];
      }
      take(best_.second[0], best_.second[1]);
    }
  }

 private:
  [[nodiscard]] bool can_pair(const NodeName& one, const NodeName& other) const {
    return one != other && free_.contains(one) && free_.contains(other) &&
           !(locator_->members_.at(one).reserved && locator_->members_.at(other).reserved);
  }

  void take(const NodeName& one, const NodeName& other) {
    if (!can_pair(one, other)) return;  // a later round finds each another partner
    const auto [first, second] = std::minmax(one, other);
    pairs_->push_back({first, second});
    locator_->members_.at(one).partners.insert(other);
    locator_->members_.at(other).partners.insert(one);
    free_.erase(one);
    free_.erase(other);
  }

  [[nodiscard]] double chance(Element element) const {
    if (tied_.contains(element)) return 0.3;
    return locator_->blamed_[element] ? 1 : locator_->beliefs_[element].faulty;
  }

  // The elements to test: those in doubt, the likeliest first, and once more any wanted one that has not clearly
  // passed.
  [[nodiscard]] std::vector<Element> targets() const {
    std::vector<bool> wanted(locator_->parts_.size());
    for (const auto& [name, member] : locator_->members_) {
      if (!member.wanted) continue;
      wanted[member.element] = true;
      for (const Index link : graph_->links_of(name)) {
        for (Index layer = graph_->layer_below(link); layer != Graph::none; layer = graph_->layers()[layer].parent) {
          if (locator_->blamed_[locator_->layer_element(layer)]) break;  // a faulty switch hides what is above it
          wanted[link] = wanted[locator_->bundle_element(layer)] = true;
        }
      }
    }
    std::vector<Element> all;
    for (Element each = 0; each < wanted.size(); ++each) {
      const unsigned tries = locator_->tries_[each];
      if (locator_->blamed_[each] || tries >= max_tries) continue;
      const double steady = locator_->beliefs_[each].steady;
      const bool unproven = wanted[each] && (steady >= 0.9 || (steady >= 0.1 && tries == 0));
      if (unproven || locator_->in_doubt(each)) all.push_back(each);
    }
    std::ranges::copy_if(tied_, std::back_inserter(all), [&](Element each) { return locator_->tries_[each] < 2; });
    // Two partners can both have intermittent faults, so a node must fail with a third before it is blamed.
    for (const Culprit& culprit : locator_->round_ == 2 ? std::span(locator_->culprits_) : std::span<Culprit>()) {
      const Element each = culprit.elements.front();
      const Kind kind = locator_->parts_[each].kind;
      if (locator_->blamed_[each] && (kind == Kind::node || kind == Kind::link)) all.push_back(each);
    }
    // Repeating a pair says nothing new about its two nodes, so routes come last.
    std::ranges::stable_sort(all, std::greater(), [&](Element each) {
      return locator_->parts_[each].kind == Kind::route ? 0 : chance(each);
    });
    return all;
  }

  // Lists the nodes under each layer, and the whole pool under `none`. Those that are likeliest to be good come first.
  void rank_partners() {
    std::vector<std::tuple<double, std::uint64_t, NodeName>> ranked;
    for (const NodeName& name : free_) {
      const Member& member = locator_->members_.at(name);
      double risk = chance(member.element) + member.missing_results;
      for (const Index link : graph_->links_of(name)) {
        const Index leaf = graph_->layer_below(link);
        risk += chance(link) + chance(locator_->layer_element(leaf)) + chance(locator_->bundle_element(leaf));
      }
      ranked.emplace_back(std::round(risk * 200), shuffled(name, locator_->turn_ + locator_->round_), name);
    }
    std::ranges::sort(ranked);
    for (const auto& [risk, order, name] : ranked) {
      under_[Graph::none].push_back(name);
      for (const Index layer : graph_->layers_over(graph_->links_of(name))) under_[layer].push_back(name);
    }
  }

  std::vector<NodeName> best_under(Index layer, std::optional<Index> but_not_under) {
    std::vector<NodeName> best;
    std::list<NodeName>& all = under_[layer];
    std::size_t looked = 0;
    for (auto at = all.begin(); at != all.end() && best.size() < choices && looked < max_nodes_examined;) {
      if (!free_.contains(*at)) {
        at = all.erase(at);
        continue;
      }
      if (!but_not_under || std::ranges::count(graph_->layers_over(graph_->links_of(*at)), *but_not_under) == 0)
        best.push_back(*at);
      ++looked;
      ++at;
    }
    return best;
  }

  // Considers partners on the node's own leaf first, and then further and further away.
  void consider_partners(Element target, const NodeName& name) {
    if (!free_.contains(name)) return;
    const auto links = graph_->links_of(name);
    std::optional<Index> below;
    for (Index layer = links.empty() ? Graph::none : graph_->layer_below(links.front());;
         layer = graph_->layers()[layer].parent) {
      for (const NodeName& partner : best_under(layer, below)) consider(target, name, partner);
      if (layer == Graph::none) return;
      below = layer;
    }
  }

  void consider(Element target, const NodeName& one, const NodeName& other) {
    if (!can_pair(one, other)) return;
    const bool of_route = locator_->parts_[target].kind == Kind::route;
    const std::vector<Element> crossed = locator_->crossed_by({one, other});
    if (!of_route && std::ranges::count(crossed, target) == 0) return;
    // Each rail has its own result, so a fault on one does not hide the others.
    const bool has_rails = graph_->links_of(one).size() > 1;
    double passes = 1;
    for (const Element each : crossed) {
      const Kind kind = locator_->parts_[each].kind;
      if (of_route && locator_->blamed_[each]) return;
      // A blamed node's own link does not count as another reason to fail.
      if (locator_->blamed_[target] && locator_->blamed_[each] && kind == Kind::link &&
          graph_->links()[each].node == one)
        continue;
      // A shorter path is safer: one bad cable among a leaf's uplinks is not known until it is crossed.
      if (each != target)
        passes *=
            (1 - (chance(each) * (has_rails && kind != Kind::node ? 0.2 : 1))) * (kind == Kind::bundle ? 0.99 : 1);
    }
    const Member& partner = locator_->members_.at(other);
    if (!of_route && partner.partners.contains(one)) passes *= 0.5;
    if (partner.missing_results > 0) passes *= 0.7;
    if (1 - passes < best_.first) best_ = {1 - passes, {one, other}};
  }

  Locator* locator_;
  const Graph* graph_;
  std::set<NodeName> free_;
  std::vector<Pair>* pairs_;
  std::map<Index, std::list<NodeName>> under_;
  // Blamed switches and uplinks that sweeps of other nodes might still tell apart.
  std::set<Element> tied_;
  std::set<Element> aimed_at_;
  // The best pair for the current target, and its chance of failing for another reason.
  std::pair<double, Pair> best_;
};

std::vector<Pair> Locator::plan(std::span<const IdleNode> idle) {
  std::vector<Pair> pairs;
  const bool nothing_passes = !observations_.empty() && std::ranges::all_of(observations_, &Observation::failed);
  if (round_ >= max_rounds || (nothing_passes && round_ >= 3)) return pairs;
  std::map<std::string, std::vector<NodeName>> pools;
  for (const IdleNode& node : idle) {
    Member& known = member(node.name);
    known.pool = node.partition + "/" + node.model;
    known.reserved = node.reserved;
    if (known.missing_results < max_missing_results) pools[known.pool].push_back(node.name);
  }
  for (const auto& [pool, nodes] : pools) {
    Round round(*this, nodes, pairs);
    const std::size_t before = pairs.size();
    if (round_ == 0) round.survey();
    if (pairs.size() == before) round.retest();
  }
  round_ += pairs.empty() ? 0U : 1U;
  return pairs;
}

}  // namespace gpumend
