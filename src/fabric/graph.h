#pragma once

#include <span>

#include "model/topology.h"

namespace gpumend {

// Models a fabric as a tree. The routing decides which of several parallel switches or cables a packet takes. So
// parallel switches count as one layer, and a layer's uplinks count as one bundle.
class Graph {
 public:
  using Index = std::uint32_t;
  static constexpr Index none = ~Index{0};

  struct Layer {
    std::vector<std::string> switches;
    Index parent = none;
    unsigned tier = 1;  // from the leaves
    std::vector<Index> uplinks;
  };

  // What traffic between two sets of host links may cross, apart from those links themselves.
  struct Path {
    std::vector<Index> layers;
    std::vector<Index> bundles;  // the layers whose uplinks it takes
    unsigned height = 0;
  };

  Graph() = default;
  explicit Graph(const Links& links);

  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] Index find_link(const std::string& id) const;
  [[nodiscard]] Index layer_of(const std::string& name) const;
  // The layer of a host link's switch, or of an uplink's lower end.
  [[nodiscard]] Index layer_below(Index link) const { return below_[link]; }
  [[nodiscard]] std::span<const Index> links_of(const NodeName& node) const;
  [[nodiscard]] std::span<const Index> links_at(const std::string& name) const;
  // The layers of these host links, and all above them.
  [[nodiscard]] std::vector<Index> layers_over(std::span<const Index> host_links) const;
  [[nodiscard]] Path path(std::span<const Index> from, std::span<const Index> to) const;
  [[nodiscard]] std::vector<NodeName> nodes_under(Index layer) const;

  // Whether the traffic of a job on these nodes may take the link.
  [[nodiscard]] bool may_cross(Index link, std::span<const NodeName> nodes) const;

  // Says why the link must stay up, or returns an empty string. Every path must remain, and so must `share` of a
  // switch's uplinks. `out` has the ids of links that carry no traffic, whatever their state says.
  [[nodiscard]] std::string why_needed(Index link, double share, const std::set<std::string>& out) const;

  // The end of a link between switches that can be reached from `origin` without crossing it.
  [[nodiscard]] const Port& nearer_end(Index link, const std::string& origin) const;

  // Gives the node the adapter that has this GUID, if no other node has it.
  void claim(const std::string& guid, const NodeName& node, const std::string& adapter);

 private:
  struct Switch {
    std::vector<Index> links;
    std::size_t hosts = 0;
    unsigned tier = 0;  // 0 if no host is below it
    Index layer = none;
  };

  void rank_switches();
  void form_layers();
  [[nodiscard]] const std::string& other_end(Index link, const std::string& name) const;

  std::vector<Link> links_;  // in the order of their ids
  std::map<std::string, Index> ids_;
  std::vector<Index> below_;
  std::map<std::string, Switch> switches_;
  std::vector<Layer> layers_;
  std::map<NodeName, std::vector<Index>> nodes_;
  std::map<std::string, Index> nameless_;  // by GUID
};

}  // namespace gpumend
