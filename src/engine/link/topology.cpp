#include "engine/link/topology.h"

#include "fabric/merge.h"

namespace gpumend {

void Topology::take_survey(const Survey& survey) {
  std::set<NodeName> nodes;
  for (const auto& [name, node] : fleet_.nodes) {
    if (counts_in_fleet(node.record)) nodes.insert(name);
  }
  for (const auto& [name, due] : fleet_.expected_nodes.absent) nodes.insert(name);
  for (const auto& [name, place] : *fleet_.settings.inventory) {
    const auto enrolled = fleet_.nodes.find(name);
    if (place.gpus > 0 && (enrolled == fleet_.nodes.end() || counts_in_fleet(enrolled->second.record)))
      nodes.insert(name);
  }
  Merged merged = merge(map_.links(), survey, nodes, *fleet_.settings.inventory);
  if (!map_.surveyed_whole()) page_for_ports_disabled_meanwhile(merged.links);
  set_links(std::move(merged.links));
  map_.note_survey(survey, merged.problems);

  if (!survey.failures.empty())
    page_daily("survey",
               "A source of the fabric failed, so faults may go unseen: " + printable(join(survey.failures, "; ")));
}

void Topology::set_links(Links links) {
  if (links == map_.links()) return;
  bool rewired = false;
  for (const auto& [id, link] : links) {
    const auto known = map_.links().find(id);
    if (known != map_.links().end() && known->second == link) continue;
    changes_.links.push_back(link);
    rewired = rewired || known == map_.links().end() || known->second.node != link.node;
    if (known == map_.links().end() || known->second.far.str() == link.far.str() || link.to_host) continue;
    out_.log(HistoryKind::part,
             fmt::format("{} now leads to {}, and no longer to {}", id, link.far.str(), known->second.far.str()));
  }
  for (const auto& [id, link] : map_.links()) {
    if (links.contains(id)) continue;
    changes_.links_dropped.push_back(id);
    watch_.forget(id);
    rewired = true;
  }
  map_.set_links(std::move(links));
  if (rewired) note_rewiring();
}

void Topology::page_for_ports_disabled_meanwhile(const Links& fresh) {
  std::vector<std::string> ports;
  for (const auto& [id, link] : fresh) {
    const auto known = map_.links().find(id);
    if (link.to_host || link.state != LinkState::disabled || known == map_.links().end() ||
        known->second.state == LinkState::disabled)
      continue;
    const auto is_own = [&](const auto& each) {
      return each.second.disabled && subject_of(each.second) == known->first;
    };
    if (std::ranges::none_of(fabric_.incidents.open(), is_own)) ports.push_back(id);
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
