#include "engine/link/topology.h"

#include "fabric/merge.h"

namespace gpumend {

void Topology::take_survey(const Survey& survey) {
  std::set<NodeName> nodes;
  for (const auto& [name, node] : fleet_.nodes) {
    if (!retired(node.record)) nodes.insert(name);
  }
  for (const auto& [name, due] : fleet_.expected_nodes.absent) nodes.insert(name);
  for (const auto& [name, place] : *fleet_.settings.inventory) {
    const auto enrolled = fleet_.nodes.find(name);
    if (place.gpus > 0 && (enrolled == fleet_.nodes.end() || !retired(enrolled->second.record))) nodes.insert(name);
  }
  Merged merged = merge(fabric_.links, survey, nodes, *fleet_.settings.inventory);
  if (!fabric_.surveyed_whole) page_for_ports_disabled_meanwhile(merged.links);
  fabric_.surveyed_whole = fabric_.surveyed_whole || survey.failures.empty();
  set_links(std::move(merged.links));
  fabric_.origin = survey.origin;

  if (!survey.failures.empty())
    page_daily("survey",
               "A source of the fabric failed, so faults may go unseen: " + printable(join(survey.failures, "; ")));
  std::vector<std::string> problems = survey.failures;
  std::ranges::copy(survey.problems, std::back_inserter(problems));
  std::ranges::move(merged.problems, std::back_inserter(problems));
  problems.resize(std::min<std::size_t>(problems.size(), 100));
  fabric_.problems = std::move(problems);
}

void Topology::set_links(Links links) {
  if (links == fabric_.links) return;
  bool rewired = false;
  for (const auto& [id, link] : links) {
    const auto known = fabric_.links.find(id);
    if (known != fabric_.links.end() && known->second == link) continue;
    changes_.links.push_back(link);
    rewired = rewired || known == fabric_.links.end() || known->second.node != link.node;
    if (known == fabric_.links.end() || known->second.far.str() == link.far.str() || link.to_host) continue;
    out_.log(HistoryKind::part,
             fmt::format("{} now leads to {}, and no longer to {}", id, link.far.str(), known->second.far.str()));
  }
  for (const auto& [id, link] : fabric_.links) {
    if (links.contains(id)) continue;
    changes_.links_dropped.push_back(id);
    fabric_.watch.forget(id);
    rewired = true;
  }
  fabric_.links = std::move(links);
  fabric_.graph = Graph(fabric_.links);
  if (rewired) fleet_.place_all();
}

void Topology::page_for_ports_disabled_meanwhile(const Links& fresh) {
  std::vector<std::string> ports;
  for (const auto& [id, link] : fresh) {
    const auto known = fabric_.links.find(id);
    if (link.to_host || link.state != LinkState::disabled || known == fabric_.links.end() ||
        known->second.state == LinkState::disabled)
      continue;
    const auto is_own = [&](const auto& each) {
      return each.second.disabled && subject_of(each.second) == known->first;
    };
    if (std::ranges::none_of(fabric_.faults, is_own)) ports.push_back(id);
  }
  if (ports.empty()) return;
  out_.log(
      HistoryKind::page,
      fmt::format("Ports were disabled while the controller was away: {}. If its store was restored from a backup, "
                  "gpumend may have disabled them for faults that it no longer knows of. Have their cables checked, "
                  "and enable them by hand",
                  some_of(ports)));
}

}  // namespace gpumend
