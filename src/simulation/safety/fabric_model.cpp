#include "simulation/safety/fabric_model.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

namespace gpumend::sim {
namespace {

constexpr double rail_gbytes = 48;

const std::string& other_end(const Link& link, const std::string& name) {
  return link.near.device == name ? link.far.device : link.near.device;
}

}  // namespace

Links build(const FatTree& tree) {
  Links links;
  std::map<std::string, std::size_t> used;
  const auto port = [&](const std::string& name) { return Port{name, std::to_string(++used[name])}; };
  const auto add = [&](Link link) { links.emplace(link.id(), std::move(link)); };
  std::set<std::string> wired;
  for (std::size_t node = 0; node < tree.nodes; ++node) {
    const std::size_t unit = node / tree.per_leaf;
    const std::size_t pod = tree.leaves_per_pod == 0 ? 0 : unit / tree.leaves_per_pod;
    const std::string name = fmt::format("n{:05}", node + 1);
    for (std::size_t rail = 0; rail < tree.rails; ++rail) {
      const std::string leaf = fmt::format("leaf{}-{}", unit + 1, rail + 1);
      add({.near = port(leaf),
           .far = {name, fmt::format("mlx5_{}", rail), fmt::format("0x{:016x}", (node * tree.rails) + rail + 1)},
           .to_host = true,
           .node = NodeName::parse(name).value_or(NodeName())});
      for (std::size_t cable = 0; cable < 2 * tree.spines && !wired.contains(leaf); ++cable) {
        const std::string spine = fmt::format("spine{}-{}", pod + 1, (cable / 2) + 1);
        add({.near = port(leaf), .far = port(spine)});
        for (std::size_t core = 0; core < 4 && tree.leaves_per_pod > 0 && !wired.contains(spine); ++core)
          add({.near = port(spine), .far = port(fmt::format("top{}-{}", (cable / 2) + 1, core + 1))});
        wired.insert(spine);
      }
      wired.insert(leaf);
    }
  }
  return links;
}

bool Defect::named_by(const Finding& finding) const {
  if (site == Site::node) return std::ranges::count(finding.candidates, "the node " + name) > 0;
  return std::ranges::count(site == Site::leaf ? finding.switches : finding.links, name) > 0;
}

FabricModel::FabricModel(const Links& links, std::uint64_t seed) : dice_(seed) {
  for (const auto& [id, link] : links) {
    if (link.node) rails_[*link.node].push_back(&link);
    if (link.to_host) continue;
    trunks_[link.near.device].push_back(&link);
    trunks_[link.far.device].push_back(&link);
  }
  for (auto& [name, own] : rails_) {
    nodes_.push_back({name});
    // Leaves are numbered by their rails last.
    std::ranges::stable_sort(own, {}, [](const Link* each) { return each->near.device.back(); });
  }
}

std::optional<Defect> FabricModel::draw(Site site, double loss, bool intermittent) {
  for (int tries = 0; tries < 100; ++tries) {
    const NodeName& node = dice_.one_of(nodes_).name;
    const Link& link = *dice_.one_of(rails_.at(node));
    Defect fault{site, node.str(), loss, intermittent};
    if (site == Site::cable) fault.name = link.id();
    if (site == Site::leaf) fault.name = link.near.device;
    if (site == Site::uplink) fault.name = dice_.one_of(trunks_.at(link.near.device))->id();
    const auto touches = [&](const Defect& one, const NodeName& name) {
      return name.str() == one.name || std::ranges::any_of(rails_.at(name), [&](const Link* own) {
               return own->near.device == one.name || (one.site == Site::cable && own->id() == one.name);
             });
    };
    const auto hides = [&](const Defect& other) {
      if (site != Site::leaf) return touches(other, node);
      return std::ranges::any_of(
          nodes_, [&](const IdleNode& each) { return touches(fault, each.name) && touches(other, each.name); });
    };
    if (std::ranges::none_of(faults, hides)) return fault;
  }
  return std::nullopt;
}

double FabricModel::normal() {
  constexpr std::size_t steps = 1U << 30U;
  const auto uniform = [&] { return static_cast<double>(dice_.below(steps) + 1) / steps; };
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

const std::map<std::string, unsigned>& FabricModel::distances_to(const std::string& name) {
  const auto [found, fresh] = distances_.try_emplace(name);
  std::map<std::string, unsigned>& distances = found->second;
  if (fresh) distances[name] = 0;
  for (std::deque<std::string> next(fresh ? 1 : 0, name); !next.empty(); next.pop_front()) {
    for (const Link* link : trunks_[next.front()]) {
      const std::string& neighbour = other_end(*link, next.front());
      if (distances.try_emplace(neighbour, distances.at(next.front()) + 1).second) next.push_back(neighbour);
    }
  }
  return distances;
}

// Each switch chooses among its shortest ways by the destination alone, as InfiniBand's tables do.
void FabricModel::route(const Link& from, const Link& to, std::set<std::string>& crossed) {
  crossed.insert({from.id(), to.id(), from.near.device, to.near.device});
  if (std::ranges::count(faults, Site::uplink, &Defect::site) == 0) return;
  const auto& distances = distances_to(to.near.device);
  for (std::string at = from.near.device; distances.contains(at) && at != to.near.device;) {
    std::vector<const Link*> ways;
    std::ranges::copy_if(trunks_.at(at), std::back_inserter(ways),
                         [&](const Link* each) { return distances.at(other_end(*each, at)) < distances.at(at); });
    std::size_t destination = 0;
    for (const char c : to.far.device) destination = (destination * 10) + static_cast<unsigned char>(c);
    const Link& way = *ways[destination % ways.size()];
    crossed.insert(way.id());
    at = other_end(way, at);
  }
}

SweepResult FabricModel::sweep(std::span<const NodeName> group) {
  if (dice_.percent(lost)) return {.detail = "it was preempted"};
  std::vector<const Defect*> showing;
  for (const Defect& fault : faults) {
    if (!fault.intermittent || dice_.percent(50)) showing.push_back(&fault);
  }
  std::size_t rails = rails_.at(group.front()).size();
  for (const NodeName& node : group) rails = std::min(rails, rails_.at(node).size());

  SweepResult result{.outcome = SweepOutcome::measured, .library = "model", .ranks = rails * group.size()};
  const double common = normal();
  double slowest = rail_gbytes * 2;
  for (std::size_t index = 0; index < rails; ++index) {
    Rail rail;
    std::set<std::string> crossed;
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Link& own = *rails_.at(group[i])[index];
      rail.ports.push_back({group[i].str(), own.far.name, own.far.name, own.far.guid});
      crossed.insert(group[i].str());
      route(own, *rails_.at(group[(i + 1) % group.size()])[index], crossed);
    }
    double left = 1;
    for (const Defect* fault : showing) left = crossed.contains(fault->name) ? std::min(left, 1 - fault->loss) : left;
    rail.bus_gbytes = rail_gbytes * left * (1 + (noise * normal()));
    slowest = std::min(slowest, rail_gbytes * left * (1 + (noise * common)));
    if (rails > 1) result.rails.push_back(std::move(rail));
  }
  if (slowest <= 0) {
    result.outcome = SweepOutcome::error;
    return result;
  }
  // The noise is the same at every size, so that none of it averages out.
  for (const unsigned shift : {29U, 30U, 31U}) {
    result.payloads.push_back({.bytes = std::uint64_t{1} << shift, .bus_gbytes = slowest * static_cast<double>(rails)});
  }
  return result;
}

std::set<NodeName> FabricModel::names() const {
  std::set<NodeName> all;
  for (const IdleNode& node : nodes_) all.insert(node.name);
  return all;
}

void FabricModel::answer(Locator& locator) {
  for (auto pairs = locator.plan(nodes_); !pairs.empty(); pairs = locator.plan(nodes_)) {
    for (const Pair& pair : pairs) locator.take(pair, sweep(pair));
    locator.weigh();
  }
}

Locator locate(const Links& links, FabricModel& model, std::uint64_t turn) {
  Locator locator(Graph(links), model.names(), {}, {}, turn);
  model.answer(locator);
  return locator;
}

}  // namespace gpumend::sim
