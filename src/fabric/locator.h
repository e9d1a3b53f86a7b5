#pragma once

#include <set>

#include "detect/diagnosis/sweep_judge.h"
#include "fabric/graph.h"
#include "fabric/inference.h"

namespace gpumend {

using Pair = std::array<NodeName, 2>;

// Plans and judges one test of a fabric, in rounds. Each round is a set of disjoint pairs of nodes, which run at once.
// The first round includes every wanted node, and mostly crosses the top of the tree. Each later round pairs what is
// still in doubt with what is known to be good.
class Locator {
 public:
  static constexpr unsigned max_rounds = 8;

  // `hints` are the ids of links whose error counters have risen. `turn` varies the partners from test to test.
  Locator(Graph graph, const std::set<NodeName>& wanted, const std::set<std::string>& hints, Standards standards,
          std::uint64_t turn);

  // Plans the next round from the nodes that are idle now. It is empty once they could show nothing more.
  [[nodiscard]] std::vector<Pair> plan(std::span<const IdleNode> idle);
  // Adds the result of one pair of this round.
  void take(const Pair& pair, const SweepResult& result);
  // Call it after a round's last result.
  void weigh();

  [[nodiscard]] unsigned rounds() const { return round_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  // `index` counts the results in the order in which they were taken.
  [[nodiscard]] SweepVerdict verdict(std::size_t index) const;
  [[nodiscard]] std::size_t results() const { return trials_.size(); }
  // Each finding has failed in two rounds, and is at least 95% sure.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  // Failures that no finding explains.
  [[nodiscard]] std::vector<std::string> doubts() const;
  [[nodiscard]] std::vector<NodeName> untested() const;

  struct Tested {
    std::map<NodeName, bool> nodes;       // whether it has been cleared
    std::map<std::string, bool> uplinks;  // of each switch
  };
  [[nodiscard]] Tested tested() const;

 private:
  using Index = Graph::Index;
  enum class Kind : std::uint8_t { link, layer, bundle, node, route };
  struct Member {
    Element element = 0;
    std::string pool;  // only nodes of one pool are paired
    bool wanted = false;
    bool reserved = false;
    unsigned missing_results = 0;  // sweeps with no result
    std::set<NodeName> partners;
  };
  struct Part {
    Kind kind = Kind::link;
    Index index = 0;  // of its link or layer
    Pair nodes{};     // a node's name, or a route's two
  };
  class Round;

  // ---- locator.cpp
  Member& member(const NodeName& name);
  Element add(const Part& part, double prior);
  [[nodiscard]] Element layer_element(Index layer) const {
    return static_cast<Element>(graph_.links().size()) + (2 * layer);
  }
  [[nodiscard]] Element bundle_element(Index layer) const { return layer_element(layer) + 1; }
  [[nodiscard]] std::vector<Element> between(std::span<const Index> from, std::span<const Index> to) const;
  [[nodiscard]] std::vector<Element> crossed_by(const Pair& pair) const;
  [[nodiscard]] std::vector<Index> on_rail(const Rail& rail, const NodeName& node) const;
  void observe(std::size_t index);
  [[nodiscard]] bool in_doubt(Element element) const;
  [[nodiscard]] bool cleared(Element element) const;

  // ---- findings.cpp
  void blame_culprits();
  [[nodiscard]] std::vector<Element> narrowed(const Culprit& culprit) const;
  void name_candidate(Element element, Finding& finding) const;
  [[nodiscard]] std::string describe_trial(std::size_t trial) const;

  Graph graph_;
  std::set<Index> hints_;
  Standards standards_;
  std::uint64_t turn_;
  unsigned round_ = 0;
  std::map<NodeName, Member> members_;
  std::map<Pair, Element> routes_;
  // By element
  std::vector<Part> parts_;
  std::vector<double> priors_;
  std::vector<Belief> beliefs_;
  std::vector<unsigned> tries_;
  std::vector<bool> blamed_;
  std::vector<bool> seen_;
  // By trial
  std::vector<Trial> trials_;
  std::vector<unsigned> rounds_;
  std::vector<Judgement> judgements_;
  std::vector<bool> explained_;
  // By observation
  std::vector<Observation> observations_;
  std::vector<std::size_t> trial_of_;
  std::vector<Culprit> culprits_;
  std::vector<Finding> findings_;
};

}  // namespace gpumend
