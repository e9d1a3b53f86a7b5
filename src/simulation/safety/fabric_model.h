#pragma once

#include "fabric/locator.h"
#include "simulation/kernel/dice.h"

// A fabric with faults, which answers sweeps. It finds its own routes, and shares no code with the locator's.
namespace gpumend::sim {

struct FatTree {
  std::size_t nodes = 0;
  std::size_t per_leaf = 16;
  std::size_t rails = 1;
  std::size_t spines = 4;          // in each pod, with two cables from each leaf
  std::size_t leaves_per_pod = 0;  // of each rail; 0 for two tiers
};

// The nodes are n00001 and up.
[[nodiscard]] Links build(const FatTree& tree);

enum class Site : std::uint8_t { node, cable, leaf, uplink };
constexpr auto names_of(Site) { return words("node", "cable", "leaf", "uplink"); }

struct Defect {
  Site site = Site::node;
  std::string name;           // of the node or the switch, or the link's id
  double loss = 1;            // of bandwidth; 1 is dead
  bool intermittent = false;  // it shows in every other sweep

  [[nodiscard]] bool named_by(const Finding& finding) const;
};

class FabricModel {
 public:
  FabricModel(const Links& links, std::uint64_t seed);

  [[nodiscard]] const std::vector<IdleNode>& nodes() const { return nodes_; }
  [[nodiscard]] std::set<NodeName> names() const;
  // One that no other fault hides, or none.
  [[nodiscard]] std::optional<Defect> draw(Site site, double loss, bool intermittent);
  // Of any number of nodes, in a ring.
  [[nodiscard]] SweepResult sweep(std::span<const NodeName> group);
  // Runs the locator's rounds to their end.
  void answer(Locator& locator);

  std::vector<Defect> faults;
  double noise = 0.03;   // the standard deviation of each rail's bandwidth
  std::size_t lost = 0;  // percent of sweeps that have no result

 private:
  [[nodiscard]] double normal();
  // The names of the switches and the ids of the links, on a fixed route.
  void route(const Link& from, const Link& to, std::set<std::string>& crossed);
  const std::map<std::string, unsigned>& distances_to(const std::string& name);

  std::vector<IdleNode> nodes_;
  std::map<NodeName, std::vector<const Link*>> rails_;
  std::map<std::string, std::vector<const Link*>> trunks_;  // by switch
  std::map<std::string, std::map<std::string, unsigned>> distances_;
  Dice dice_;
};

// Runs a whole test of every node.
[[nodiscard]] Locator locate(const Links& links, FabricModel& model, std::uint64_t turn);

}  // namespace gpumend::sim
