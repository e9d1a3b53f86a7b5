#include "fabric/graph.h"

#include <algorithm>
#include <deque>

#include "base/text.h"

namespace gpumend {
namespace {

using Index = Graph::Index;

constexpr unsigned max_tiers = 16;

void add_once(std::vector<Index>& all, Index one) {
  if (std::ranges::find(all, one) == all.end()) all.push_back(one);
}

}  // namespace

Graph::Graph(const Links& links) : below_(links.size(), none) {
  links_.reserve(links.size());
  for (const auto& [id, link] : links) {
    const auto index = static_cast<Index>(links_.size());
    links_.push_back(link);
    ids_.emplace_hint(ids_.end(), id, index);
    Switch& near = switches_[link.near.device];
    near.links.push_back(index);
    near.hosts += link.to_host ? 1 : 0;
    if (!link.to_host && link.far.device != link.near.device) switches_[link.far.device].links.push_back(index);
    if (link.node) nodes_[*link.node].push_back(index);
    if (link.to_host && !link.node && !link.far.guid.empty()) nameless_.emplace(link.far.guid, index);
  }
  rank_switches();
  form_layers();
}

const std::string& Graph::other_end(Index link, const std::string& name) const {
  return links_[link].near.device == name ? links_[link].far.device : links_[link].near.device;
}

void Graph::rank_switches() {
  std::deque<std::string> reached;
  for (auto& [name, each] : switches_) {
    // A spine may have a management host or two.
    std::set<std::string> fuller;
    for (const Index link : each.links) {
      if (!links_[link].to_host && switches_.at(other_end(link, name)).hosts > 2 * each.hosts)
        fuller.insert(other_end(link, name));
    }
    if (each.hosts == 0 || fuller.size() > 1) continue;
    each.tier = 1;
    reached.push_back(name);
  }
  for (; !reached.empty(); reached.pop_front()) {
    const std::string name = reached.front();
    const Switch& lower = switches_.at(name);
    for (const Index index : lower.links) {
      const Link& link = links_[index];
      // topology.conf says which end is the upper one.
      if (link.to_host || (!observed(link.source) && link.near.device != name) || lower.tier == max_tiers) continue;
      Switch& upper = switches_.at(other_end(index, name));
      if (upper.tier != 0 && (observed(link.source) || upper.tier > lower.tier)) continue;
      upper.tier = lower.tier + 1;
      reached.push_back(other_end(index, name));
    }
  }
}

// Tier by tier, all the parents of one layer become one layer.
void Graph::form_layers() {
  std::map<std::string, std::string> joined;
  const auto root_of = [&](std::string name) {
    for (auto up = joined.find(name); up != joined.end(); up = joined.find(name)) name = up->second;
    return name;
  };
  std::vector<std::string> first_parents;
  for (unsigned tier = 0; tier <= max_tiers; ++tier) {
    const std::size_t first = layers_.size();
    std::map<std::string, Index> made;
    for (auto& [name, each] : switches_) {
      if (each.tier != tier) continue;
      each.layer = made.try_emplace(root_of(name), static_cast<Index>(layers_.size())).first->second;
      if (each.layer == layers_.size()) layers_.push_back({.tier = std::max(tier, 1U)});
      layers_[each.layer].switches.push_back(name);
    }
    first_parents.resize(layers_.size());
    for (std::size_t layer = first; layer < layers_.size(); ++layer) {
      std::string& parent = first_parents[layer];
      for (const std::string& name : layers_[layer].switches) {
        for (const Index link : switches_.at(name).links) {
          if (links_[link].to_host) below_[link] = static_cast<Index>(layer);
          if (links_[link].to_host || tier == 0 || switches_.at(other_end(link, name)).tier <= tier) continue;
          below_[link] = static_cast<Index>(layer);
          layers_[layer].uplinks.push_back(link);
          if (parent.empty()) parent = other_end(link, name);
          const auto [kept, absorbed] = std::minmax({root_of(parent), root_of(other_end(link, name))});
          if (kept != absorbed && switches_.at(kept).tier == switches_.at(absorbed).tier) joined[absorbed] = kept;
        }
      }
    }
  }
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) layers_[layer].parent = layer_of(first_parents[layer]);
}

Index Graph::find_link(const std::string& id) const {
  const auto found = ids_.find(id);
  return found == ids_.end() ? none : found->second;
}

Index Graph::layer_of(const std::string& name) const {
  const auto found = switches_.find(name);
  return found == switches_.end() ? none : found->second.layer;
}

std::span<const Index> Graph::links_of(const NodeName& node) const {
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? std::span<const Index>() : found->second;
}

std::span<const Index> Graph::links_at(const std::string& name) const {
  const auto found = switches_.find(name);
  return found == switches_.end() ? std::span<const Index>() : found->second.links;
}

std::vector<Index> Graph::layers_over(std::span<const Index> host_links) const {
  std::vector<Index> all;
  for (const Index link : host_links) {
    for (Index layer = below_[link]; layer != none; layer = layers_[layer].parent) add_once(all, layer);
  }
  return all;
}

Graph::Path Graph::path(std::span<const Index> from, std::span<const Index> to) const {
  Path path;
  for (const auto& [own, others] : {std::pair{from, to}, {to, from}}) {
    const std::vector<Index> goals = layers_over(others);
    for (const Index link : own) {
      for (Index layer = below_[link]; layer != none; layer = layers_[layer].parent) {
        add_once(path.layers, layer);
        path.height = std::max(path.height, layers_[layer].tier);
        if (goals.empty() || std::ranges::find(goals, layer) != goals.end()) break;
        add_once(path.bundles, layer);
        path.height = std::max(path.height, layers_[layer].tier + 1);
      }
    }
  }
  return path;
}

std::vector<NodeName> Graph::nodes_under(Index layer) const {
  std::vector<NodeName> under;
  for (const auto& [node, links] : nodes_) {
    if (std::ranges::count(layers_over(links), layer) > 0) under.push_back(node);
  }
  return under;
}

bool Graph::may_cross(Index link, std::span<const NodeName> nodes) const {
  if (links_[link].to_host) return std::ranges::find(nodes, links_[link].node) != nodes.end();
  if (nodes.size() < 2) return false;
  if (below_[link] == none) return true;
  const auto is_under = [&](const NodeName& node) {
    return std::ranges::count(layers_over(links_of(node)), below_[link]) > 0;
  };
  // A node with several rails is under other leaves too, and one rail may talk to another.
  const auto only_under = [&](const NodeName& node) {
    const auto own = links_of(node);
    return !own.empty() && std::ranges::all_of(own, [&](const Index& each) {
      return std::ranges::count(layers_over({&each, 1}), below_[link]) > 0;
    });
  };
  const auto may_be_under = [&](const NodeName& node) { return links_of(node).empty() || is_under(node); };
  return std::ranges::any_of(nodes, may_be_under) && !std::ranges::all_of(nodes, only_under);
}

std::string Graph::why_needed(Index link, double share, const std::set<std::string>& out) const {
  const Link& cable = links_[link];
  if (cable.to_host) return "it is a host's own link";
  const auto remains = [&](Index each) {
    return each != link && links_[each].state == LinkState::up && !out.contains(links_[each].id());
  };
  const auto [upper_tier, lower_tier] =
      std::pair(switches_.at(cable.far.device).tier, switches_.at(cable.near.device).tier);
  const std::string& lower = lower_tier <= upper_tier ? cable.near.device : cable.far.device;
  const std::string& upper = other_end(link, lower);
  const auto rises = [&](Index each, const std::string& from) {
    return !links_[each].to_host && switches_.at(other_end(each, from)).tier > switches_.at(from).tier;
  };

  std::size_t all = 0;
  std::size_t left = 0;
  std::set<std::string> parents;
  for (const Index each : links_at(lower)) {
    if (upper_tier == lower_tier ? links_[each].to_host || other_end(each, lower) != upper : !rises(each, lower))
      continue;
    ++all;
    if (!remains(each)) continue;
    ++left;
    parents.insert(other_end(each, lower));
  }
  if (left == 0) return fmt::format("it is the last uplink of {}", lower);
  if (static_cast<double>(left) < share * static_cast<double>(all))
    return fmt::format("it would leave {} with {} of {}", lower, left, counted(all, "uplink"));
  if (parents.contains(upper)) return "";
  // Routes go up and then down, so two switches need one above them that both reach.
  for (const Index down : links_at(upper)) {
    const std::string& sibling = other_end(down, upper);
    if (links_[down].to_host && remains(down))
      return fmt::format("it is the way from {} to {}", lower, links_[down].far.str());
    if (!remains(down) || !rises(down, sibling)) continue;
    const auto shared = [&](Index each) { return remains(each) && parents.contains(other_end(each, sibling)); };
    if (std::ranges::none_of(links_at(sibling), shared))
      return fmt::format("it is the last way from {} to {}", lower, sibling);
  }
  return std::ranges::any_of(links_at(upper), remains) ? "" : fmt::format("it is the last link of {}", upper);
}

const Port& Graph::nearer_end(Index link, const std::string& origin) const {
  std::set<std::string> reached{origin};
  for (std::deque<std::string> next{origin}; !next.empty() && next.front() != links_[link].near.device;
       next.pop_front()) {
    if (next.front() == links_[link].far.device) return links_[link].far;
    for (const Index each : links_at(next.front())) {
      if (!links_[each].to_host && links_[each].state == LinkState::up &&
          reached.insert(other_end(each, next.front())).second)
        next.push_back(other_end(each, next.front()));
    }
  }
  return links_[link].near;
}

void Graph::claim(const std::string& guid, const NodeName& node, const std::string& adapter) {
  const auto found = nameless_.extract(guid);
  if (found.empty()) return;
  Link& link = links_[found.mapped()];
  link.node = node;
  link.far.device = node.str();
  link.far.name = adapter;
  nodes_[node].push_back(found.mapped());
}

}  // namespace gpumend
