#include "fabric/merge.h"

#include <algorithm>

#include "detect/diagnosis/nodes.h"
#include "fabric/readers.h"

namespace gpumend {
namespace {

class Merger {
 public:
  Merger(const Survey& survey, const std::set<NodeName>& nodes) : survey_(&survey), nodes_(&nodes) {
    for (const NodeName& node : nodes) {
      const auto [known, fresh] = by_short_name_.emplace(short_host(node.str()), node);
      if (!fresh) known->second.reset();
    }
    for (const std::string& each : survey.seen) seen_.insert({each, short_host(each)});
  }

  Merged run(const Links& known, const Inventory& inventory) {
    std::vector<Link> fresh;
    std::ranges::copy_if(survey_->links, std::back_inserter(fresh),
                         [](const Link& each) { return observed(each.source); });
    orient_lldp(fresh);
    drop_duplicate_names(fresh);
    recall_names(known, fresh);
    for (Link& link : fresh) add_fresh(std::move(link));
    for (const auto& [id, link] : known) {
      if (observed(link.source)) recall(link);
    }
    // Where a source failed, it may be the one that had these.
    const bool stands = !survey_->sources.contains(LinkSource::slurm) && !survey_->failures.empty();
    std::vector<Link> declared;
    const auto is_slurms = [](const Link& each) { return each.source == LinkSource::slurm; };
    std::ranges::copy_if(survey_->links, std::back_inserter(declared), is_slurms);
    for (const auto& [id, link] : known) {
      if (stands && is_slurms(link)) declared.push_back(link);
    }
    add_declared(declared);
    declared.clear();
    for (const auto& [node, place] : inventory) {
      if (const std::string name = device_name(place.network_switch); !name.empty())
        declared.push_back({.near = {name}, .far = {node.str()}, .to_host = true, .source = LinkSource::inventory});
    }
    add_declared(declared);
    note_strangers();
    return std::move(merged_);
  }

 private:
  [[nodiscard]] std::optional<NodeName> node_for(const std::string& host) const {
    const auto exact = NodeName::parse(host);
    if (exact && (nodes_->empty() || nodes_->contains(*exact))) return *exact;
    const auto found = by_short_name_.find(short_host(host));
    return found == by_short_name_.end() ? std::nullopt : found->second;
  }

  // LLDP does not say which end is the switch, and two that both report list their link twice.
  void orient_lldp(std::vector<Link>& links) const {
    const auto is_node = [&](const Port& end) { return !nodes_->empty() && node_for(end.device); };
    std::set<std::string> switches;
    for (const Link& link : links) {
      if (link.source == LinkSource::lldp && !is_node(link.near) &&
          (is_node(link.far) || survey_->bridges.contains(link.near.device)))
        switches.insert(short_host(link.near.device));
    }
    std::erase_if(links, [&](Link& link) {
      if (link.source != LinkSource::lldp) return false;
      for (Port* end : {&link.near, &link.far}) {
        if (!is_node(*end)) end->device = short_host(end->device);
      }
      link.to_host = !switches.contains(link.near.device) || !switches.contains(link.far.device);
      if (link.to_host ? !switches.contains(link.near.device) : link.far.str() < link.near.str())
        std::swap(link.near, link.far);
      return !switches.contains(link.near.device);
    });
  }

  void drop_duplicate_names(std::vector<Link>& links) {
    std::map<std::string, std::set<std::string>> places;
    for (const Link& link : links) {
      if (link.to_host && !link.far.device.empty() && !link.far.name.empty()) places[link.far.str()].insert(link.id());
    }
    std::erase_if(places, [](const auto& each) { return each.second.size() < 2; });
    for (const auto& [name, ids] : places) {
      merged_.problems.push_back(fmt::format("{} is the name of {} adapters, so it names none of them: on {}", name,
                                             ids.size(), some_of({ids.begin(), ids.end()})));
    }
    for (Link& link : links) {
      if (link.to_host && places.contains(link.far.str())) link.far = {.guid = link.far.guid, .lid = link.far.lid};
    }
  }

  // An adapter forgets its name while its host restarts, and a switch that shared one has kept its GUID in it.
  void recall_names(const Links& known, std::vector<Link>& links) {
    std::map<std::string, const Port*> earlier;
    for (const auto& [id, link] : known) {
      for (const Port* end : {&link.near, &link.far}) {
        if (!end->guid.empty() && (end == &link.near || !link.to_host || link.node)) earlier.emplace(end->guid, end);
      }
    }
    for (Link& link : links) {
      for (Port* end : {&link.near, &link.far}) {
        const auto was = earlier.find(end->guid);
        if (was == earlier.end()) continue;
        if (end == &link.far && link.to_host) {
          if (!node_for(end->device)) *end = {was->second->device, was->second->name, end->guid, end->lid};
          continue;
        }
        if (was->second->device == end->device + "-" + end->guid) seen_.insert(end->device = was->second->device);
        switch_names_[end->guid] = end->device;
      }
    }
  }

  void join_to_node(Link& link) const {
    link.node = link.to_host ? node_for(link.far.device) : std::nullopt;
    if (link.node) link.far.device = link.node->str();
  }

  static std::string far_key(const Link& link) {
    return link.to_host && !link.far.guid.empty() ? link.far.guid : link.far.str();
  }

  void add_fresh(Link link) {
    join_to_node(link);
    for (const PortReport* report : reports_of(link, *survey_)) {
      if (report == nullptr) continue;
      link.state = std::max(link.state, report->state.value_or(link.state));
      if (report->gbits > 0 && (link.gbits == 0 || report->gbits < link.gbits)) link.gbits = report->gbits;
    }
    link.best_gbits = link.gbits;
    const std::string id = link.id();
    taken_.insert({id, far_key(link)});
    merged_.links.try_emplace(id, std::move(link));
  }

  void recall(Link link) {
    for (Port* end : {&link.near, &link.far}) {
      if (const auto name = switch_names_.find(end->guid); name != switch_names_.end()) end->device = name->second;
    }
    if (const auto same = merged_.links.find(link.id()); same != merged_.links.end()) {
      if (far_key(same->second) == far_key(link))
        same->second.best_gbits = std::max(same->second.gbits, link.best_gbits);
      return;
    }
    if (taken_.contains(link.id()) || taken_.contains(far_key(link))) return;
    if (!survey_->sources.contains(link.source) && survey_->failures.empty()) return;
    const bool missed =
        survey_->sources.contains(link.source) && (seen_.contains(link.near.device) || seen_.contains(link.far.device));
    std::optional<LinkState> said;
    for (const PortReport* report : reports_of(link, *survey_)) {
      if (report != nullptr && survey_->sources.contains(link.source)) said = std::max(said, report->state);
    }
    // A port that is up, with nothing found behind it, only failed to answer.
    link.state = said ? std::max(*said, LinkState::unseen) : missed ? LinkState::down : LinkState::unseen;
    join_to_node(link);
    merged_.links.emplace(link.id(), std::move(link));
  }

  void add_declared(std::vector<Link>& links) {
    std::set<std::string> placed;
    for (const auto& [id, link] : merged_.links) {
      placed.insert(link.far.device);
      if (!link.to_host) placed.insert(link.near.device);
    }
    std::map<std::string, std::vector<std::string>> homes;
    for (Link& link : links) {
      join_to_node(link);
      if (placed.contains(link.to_host ? link.far.device : link.near.device)) continue;
      if (link.to_host) homes[link.far.device].push_back(link.near.device);
      merged_.links.emplace(link.id(), link);
    }
    std::vector<std::string> twice;
    for (const auto& [host, switches] : homes) {
      if (switches.size() > 1) twice.push_back(fmt::format("{} ({})", host, join(switches, ", ")));
    }
    if (!twice.empty()) merged_.problems.push_back("topology.conf lists these hosts more than once: " + some_of(twice));
  }

  void note_strangers() {
    std::set<std::string> unknown;
    std::set<NodeName> missing = *nodes_;
    std::vector<std::string> unnamed;
    for (const auto& [id, link] : merged_.links) {
      if (link.node) {
        missing.erase(*link.node);
      } else if (link.to_host && link.far.device.empty()) {
        unnamed.push_back(id);
      } else if (link.to_host) {
        unknown.insert(link.far.device);
      }
    }
    std::vector<std::string> absent;
    absent.reserve(missing.size());
    for (const NodeName& node : missing) absent.push_back(node.str());
    const auto note = [&](std::string_view what, const std::vector<std::string>& names) {
      if (!names.empty()) merged_.problems.push_back(fmt::format("{}: {}", what, some_of(names)));
    };
    note("these hosts are no nodes of the fleet", {unknown.begin(), unknown.end()});
    note("the adapters on these ports name no host", unnamed);
    if (!merged_.links.empty()) note("these nodes are on no known switch", absent);
  }

  const Survey* survey_;
  const std::set<NodeName>* nodes_;
  std::map<std::string, std::optional<NodeName>> by_short_name_;  // none where several have it
  std::set<std::string> seen_;
  std::map<std::string, std::string> switch_names_;  // by GUID
  std::set<std::string> taken_;                      // the ends of the links that the survey shows
  Merged merged_;
};

}  // namespace

Merged merge(const Links& known, const Survey& survey, const std::set<NodeName>& nodes, const Inventory& inventory) {
  return Merger(survey, nodes).run(known, inventory);
}

std::array<const PortReport*, 2> reports_of(const Link& link, const Survey& survey) {
  const auto find = [&](const Port& end, bool of_host) -> const PortReport* {
    const auto found = survey.ports.find(of_host ? end.guid : end.guid + ":" + end.name);
    return end.guid.empty() || found == survey.ports.end() ? nullptr : &found->second;
  };
  return {find(link.near, false), find(link.far, link.to_host)};
}

}  // namespace gpumend
