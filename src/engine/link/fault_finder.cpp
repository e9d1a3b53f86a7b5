#include "engine/link/fault_finder.h"

#include "engine/link/symptoms.h"
#include "engine/node/node_links.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

NodeName name_of_switch(const std::string& name) { return NodeName::parse(name).value_or(NodeName()); }

std::string line_for(const Link& link, const Trouble& trouble) {
  return fmt::format("{}: {}", link.str(), trouble.detail.empty() ? "down" : trouble.detail);
}

// The switches next to this one, if no link to any of them is up and the survey saw nothing beyond them.
std::set<std::string> cut_off_from(const Graph& graph, const std::string& name) {
  std::set<std::string> others;
  for (const Graph::Index index : graph.links_at(name)) {
    const Link& link = graph.links()[index];
    if (link.to_host || !observed(link.source)) continue;
    if (link.state == LinkState::up) return {};
    others.insert(link.near.device == name ? link.far.device : link.near.device);
  }
  for (const std::string& other : others) {
    for (const Graph::Index index : graph.links_at(other)) {
      const Link& link = graph.links()[index];
      if (link.near.device != name && link.far.device != name && link.state != LinkState::unseen) return {};
    }
  }
  return others;
}

}  // namespace

bool FaultFinder::lasting(const Trouble& trouble, Duration least) const {
  return trouble.surveys >= 2 && now_ >= trouble.since + least;
}

void FaultFinder::find_switch_faults() {
  incidents_.reset_suspects();
  std::map<std::string, std::size_t> touched;
  for (const auto& [id, trouble] : fabric_.watch.troubles()) {
    const Link& link = fabric_.links().at(id);
    ++touched[link.near.device];
    if (!link.to_host) ++touched[link.far.device];
  }
  const auto raise = [&](const std::string& signature, const std::string& name,
                         const std::vector<Graph::Index>& links) {
    FabricFaultFacts fault{.signature = signature, .device = name_of_switch(name), .switches = {name}};
    // No repair of the switch will come, so its links and nodes must not wait for one.
    if (faults_.was_dismissed(fault)) return;
    bool confirmed = false;
    for (const Graph::Index index : links) {
      const Link& link = fabric_.graph().links()[index];
      const Trouble* trouble = fabric_.watch.trouble(link.id());
      if (trouble == nullptr) continue;
      confirmed = confirmed || lasting(*trouble, policy().settle);
      fault.links.push_back(link.id());
      if (fault.evidence.size() < lines_quoted) fault.evidence.push_back(line_for(link, *trouble));
    }
    fault.summary = fmt::format("the switch {} {}", name, fleet_.catalog->find(signature)->title);
    incidents_.suspect(name, signature);
    if (confirmed) faults_.open(std::move(fault));
  };
  // The survey cannot see past a switch that has lost every trunk. That is likelier than several dead switches.
  std::set<std::string> unseen;
  for (const auto& [name, count] : touched) {
    const std::set<std::string> lost = cut_off_from(fabric_.graph(), name);
    if (is_dark(fabric_, name) || lost.size() < 2) continue;
    const auto links = fabric_.graph().links_at(name);
    raise("switch-failing", name, {links.begin(), links.end()});
    unseen.insert(lost.begin(), lost.end());
  }
  for (const auto& [name, count] : touched) {
    const auto links = fabric_.graph().links_at(name);
    if (is_dark(fabric_, name) && !unseen.contains(name)) raise("switch-down", name, {links.begin(), links.end()});
  }
  // A link has two switches, and the one with more troubles explains it.
  std::vector<std::pair<std::string, std::size_t>> worst(touched.begin(), touched.end());
  std::ranges::stable_sort(worst, std::greater(), &std::pair<std::string, std::size_t>::second);
  for (const auto& [name, count] : worst) {
    if (!is_burst(fleet_, name, count) || incidents_.suspects().contains(name)) continue;
    if (const auto links = troubled_at(fleet_, name, true); is_burst(fleet_, name, links.size()))
      raise("switch-failing", name, links);
  }
}

void FaultFinder::find_link_faults() {
  for (auto told = reported_.begin(); told != reported_.end();) {
    const auto link = fabric_.links().find(told->first);
    const bool gone = link == fabric_.links().end();
    if (!gone && (link->second.state != LinkState::up || fabric_.watch.trouble(told->first) != nullptr)) {
      ++told;
      continue;
    }
    if (const auto node = gone ? std::nullopt : link->second.node)
      tell_node(*node, [&](NodeStep& each) { each.fabric_signals().link_cleared(link->second); });
    told = reported_.erase(told);
  }
  const auto explained_by = [&](const std::string& name) {
    const auto suspect = incidents_.suspects().find(name);
    return suspect != incidents_.suspects().end() && suspect->second != "fabric-slow";
  };
  for (const auto& [id, trouble] : fabric_.watch.troubles()) {
    const Link& link = fabric_.links().at(id);
    if (!lasting(trouble, policy().settle) || explained_by(link.near.device) || explained_by(link.far.device)) continue;
    if (link.node && fleet_.nodes.contains(*link.node)) {
      report_to_node(link, trouble);
      continue;
    }
    // With no agent to ask, a host that is restarting looks like a cable that was pulled.
    if (link.to_host && link.state == LinkState::down && (!link.node || !lasting(trouble, fleet_.settings.silence)))
      continue;
    faults_.open(
        {.signature = trouble.signature,
         .device = name_of_switch(link.near.device),
         .link = link,
         .summary = fmt::format("{} {} (to {})", id, fleet_.catalog->find(trouble.signature)->title, link.far.str()),
         .evidence = {line_for(link, trouble)}});
  }
}

void FaultFinder::report_to_node(const Link& link, const Trouble& trouble) {
  const Node& node = fleet_.nodes.at(link.node.value_or(NodeName()));
  const NodeRecord& record = node.record;
  const auto told = reported_.find(link.id());
  const bool knows = told != reported_.end() && told->second == record.log.boot;
  // A node's links go down while it restarts, so a recent boot excuses them. A node that is out has them validated
  // anyway.
  const bool steady = node.live.agent.heard >= trouble.since &&
                      node.live.agent.booted + policy().settle <= fabric_.surveys.surveyed_from();
  if (knows || !steady || out_of_service(record) || fleet_.holds.mute_of(trouble.signature, now_) != nullptr) return;
  reported_[link.id()] = record.log.boot;
  tell_node(record.name, [&](NodeStep& each) { each.fabric_signals().take(signal_for(link, trouble)); });
}

}  // namespace gpumend
