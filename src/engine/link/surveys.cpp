// From surveys to the topology, and to the faults of switches and links.

#include <algorithm>

#include "engine/link/care.h"
#include "fabric/merge.h"

namespace gpumend {
namespace {

constexpr std::size_t optics_at_once = 16;

NodeName name_of_switch(const std::string& name) { return NodeName::parse(name).value_or(NodeName()); }

std::string line_for(const Link& link, const Trouble& trouble) {
  return fmt::format("{}: {}", link.str(), trouble.detail.empty() ? "down" : trouble.detail);
}

// The switches that it is linked to, if no link to any of them is up and the survey saw nothing beyond them.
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

void FabricCare::tend_surveys() {
  if (!settings().enabled && fabric_.links.empty() && fabric_.faults.empty()) return;
  if (fabric_.survey && now_ >= fabric_.survey->expires)
    surveyed({fabric_.survey->id, {.failures = {"the survey never answered"}}});
  if (!fabric_.survey && now_ >= fabric_.next_survey) {
    effect::SurveyFabric survey{.call = ++fleet_.calls};
    // Before the port is disabled, which puts its light out.
    const auto read = [&](const Link& link, bool afresh) {
      for (const Port* end : {&link.near, &link.far}) {
        if (afresh) fabric_.optics.erase(end->str());
        if (observed(link.source) && !fabric_.optics.contains(end->str()) && survey.optics.size() < optics_at_once)
          survey.optics.push_back(*end);
      }
    };
    for (const NodeName& node : std::exchange(fabric_.optics_wanted, {})) {
      for (const Link* link : suspect_links(fleet_, fleet_.nodes.at(node))) read(*link, true);
    }
    for (const auto& [id, fault] : fabric_.faults) {
      if (fault.state > FabricFaultState::awaiting_approval || !fault.link) continue;
      survey.with_jobs = true;
      if (fault.state == FabricFaultState::planning) read(*fault.link, false);
    }
    for (const auto& [id, trouble] : fabric_.watch.troubles()) {
      const Link& link = fabric_.links.at(id);
      // The light of a link whose node is being restarted says nothing.
      const auto node = link.node ? fleet_.nodes.find(*link.node) : fleet_.nodes.end();
      const bool in_repair = node != fleet_.nodes.end() && out_of_service(node->second.record);
      const bool own_doing = link.state == LinkState::disabled;
      if (trouble.surveys == 1 && !in_repair && !own_doing && !fabric_.suspects.contains(link.near.device))
        read(link, true);
    }
    fabric_.survey = {survey.call, now_, now_ + settings().longest_survey};
    fabric_.next_survey = Time::max();
    step_.effects.emplace_back(std::move(survey));
  }
  fabric_.wake_by(fabric_.survey ? fabric_.survey->expires : fabric_.next_survey);
}

void FabricCare::surveyed(const event::Surveyed& event) {
  if (!fabric_.survey || fabric_.survey->id != event.call) return;
  const Time began = fabric_.survey->made;
  const bool asked_again = fabric_.next_survey != Time::max();
  fabric_.survey.reset();
  fabric_.surveyed_from = began;
  // Surveys load the switches, so they never take more than half the time.
  fabric_.earliest_survey = now_ + std::max(now_ - began, std::min(settings().every, fleet_.settings.fastest_poll));
  fabric_.next_survey = asked_again ? fabric_.earliest_survey : now_ + settings().every;

  take_topology(event.survey);
  fabric_.watch.take(fabric_.graph, event.survey, fleet_.catalog->thresholds(), now_);
  for (const auto& [port, text] : event.survey.optics) fabric_.optics[port] = text;
  find_switch_faults();
  find_link_faults();

  bool unsettled = std::ranges::any_of(fabric_.watch.troubles(), [&](const auto& each) {
    return each.second.surveys <= 2 || now_ <= each.second.since + policy().settle;
  });
  for (auto& [id, fault] : fabric_.faults) {
    const FabricFault before = fault;
    if (policy().mode != Mode::observe) advance(fault, event.jobs);
    if (fault != before) changed_.insert(id);
    unsettled = unsettled || (fault.state == FabricFaultState::validating && !fault.sound_since &&
                              now_ < fault.since + policy().validation.timeout);
    // What comes after a change is not kept waiting.
    if (fault.state != before.state || fault.sound_since != before.sound_since) fabric_.hurry_survey();
  }
  if (unsettled)
    fabric_.next_survey = std::min(fabric_.next_survey, std::max(fabric_.earliest_survey, now_ + policy().settle / 2));
  if (fabric_.watch.troubles().empty() && event.survey.optics.empty() && fabric_.faults.empty()) fabric_.optics.clear();
}

void FabricCare::take_topology(const Survey& survey) {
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

void FabricCare::set_links(Links links) {
  if (links == fabric_.links) return;
  bool rewired = false;
  for (const auto& [id, link] : links) {
    const auto known = fabric_.links.find(id);
    if (known != fabric_.links.end() && known->second == link) continue;
    step_.fabric.links.push_back(link);
    rewired = rewired || known == fabric_.links.end() || known->second.node != link.node;
    if (known == fabric_.links.end() || known->second.far.str() == link.far.str() || link.to_host) continue;
    log(HistoryKind::part,
        fmt::format("{} now leads to {}, and no longer to {}", id, link.far.str(), known->second.far.str()));
  }
  for (const auto& [id, link] : fabric_.links) {
    if (links.contains(id)) continue;
    step_.fabric.links_dropped.push_back(id);
    fabric_.watch.forget(id);
    rewired = true;
  }
  fabric_.links = std::move(links);
  fabric_.graph = Graph(fabric_.links);
  if (rewired) fleet_.place_all();
}

// A second look confirms it, and reads the optics.
bool FabricCare::lasting(const Trouble& trouble, Duration least) const {
  return trouble.surveys >= 2 && now_ >= trouble.since + least;
}

bool FabricCare::dark(const std::string& name) const {
  std::size_t down = 0;
  for (const Graph::Index index : fabric_.graph.links_at(name)) {
    const Link& link = fabric_.graph.links()[index];
    if (!observed(link.source)) continue;
    if (link.state == LinkState::up) return false;
    // One host that has lost its neighbour says little of the switch.
    if (link.state == LinkState::down) down += link.source == LinkSource::lldp ? 1 : 2;
  }
  return down >= 2;
}

// Not a link to a switch that is dark, nor to a host that may be switched off.
std::vector<Graph::Index> FabricCare::troubled_at(const std::string& name, bool only_unclaimed) const {
  std::vector<Graph::Index> troubled;
  for (const Graph::Index index : fabric_.graph.links_at(name)) {
    const Link& link = fabric_.graph.links()[index];
    const Trouble* trouble = fabric_.watch.trouble(link.id());
    if (trouble == nullptr) continue;
    if (link.state == LinkState::down && link.to_host) {
      const auto node = link.node ? fleet_.nodes.find(*link.node) : fleet_.nodes.end();
      if (node == fleet_.nodes.end() || node->second.live.agent.heard < trouble->since) continue;
    }
    const auto is_its = [&](const auto& each) { return each.second.link && each.second.link->id() == link.id(); };
    const std::string& other = link.near.device == name ? link.far.device : link.near.device;
    const bool claimed = std::ranges::any_of(fabric_.faults, is_its) || fabric_.reported.contains(link.id()) ||
                         (!link.to_host && fabric_.suspects.contains(other));
    if (!only_unclaimed || !claimed) troubled.push_back(index);
  }
  return troubled;
}

bool FabricCare::is_burst(const std::string& name, std::size_t troubled) const {
  return troubled >= policy().breaker.min_nodes &&
         100.0 * static_cast<double>(troubled) >=
             policy().breaker.share * static_cast<double>(fabric_.graph.links_at(name).size());
}

void FabricCare::find_switch_faults() {
  fabric_.suspects.clear();
  for (const auto& [id, fault] : fabric_.faults) {
    for (const std::string& name : fault.switches) fabric_.suspects.emplace(name, fault.signature);
  }
  std::map<std::string, std::size_t> touched;
  for (const auto& [id, trouble] : fabric_.watch.troubles()) {
    const Link& link = fabric_.links.at(id);
    ++touched[link.near.device];
    if (!link.to_host) ++touched[link.far.device];
  }
  const auto raise = [&](const std::string& signature, const std::string& name,
                         const std::vector<Graph::Index>& links) {
    FabricFault fault{.signature = signature, .device = name_of_switch(name), .switches = {name}};
    // No repair of the switch will come, so its links and nodes must not wait for one.
    if (was_dismissed(fault)) return;
    bool confirmed = false;
    for (const Graph::Index index : links) {
      const Link& link = fabric_.graph.links()[index];
      const Trouble* trouble = fabric_.watch.trouble(link.id());
      if (trouble == nullptr) continue;
      confirmed = confirmed || lasting(*trouble, policy().settle);
      fault.links.push_back(link.id());
      if (fault.evidence.size() < lines_quoted) fault.evidence.push_back(line_for(link, *trouble));
    }
    fault.summary = fmt::format("the switch {} {}", name, fleet_.catalog->find(signature)->title);
    fabric_.suspects[name] = signature;
    if (confirmed) open(std::move(fault));
  };
  // The survey cannot see past a switch that has lost every trunk. That is likelier than several dead switches.
  std::set<std::string> unseen;
  for (const auto& [name, count] : touched) {
    const std::set<std::string> lost = cut_off_from(fabric_.graph, name);
    if (dark(name) || lost.size() < 2) continue;
    const auto links = fabric_.graph.links_at(name);
    raise("switch-failing", name, {links.begin(), links.end()});
    unseen.insert(lost.begin(), lost.end());
  }
  for (const auto& [name, count] : touched) {
    const auto links = fabric_.graph.links_at(name);
    if (dark(name) && !unseen.contains(name)) raise("switch-down", name, {links.begin(), links.end()});
  }
  // A link has two switches, and the one with more troubles explains it.
  std::vector<std::pair<std::string, std::size_t>> worst(touched.begin(), touched.end());
  std::ranges::stable_sort(worst, std::greater(), &std::pair<std::string, std::size_t>::second);
  for (const auto& [name, count] : worst) {
    if (!is_burst(name, count) || fabric_.suspects.contains(name)) continue;
    if (const auto links = troubled_at(name, true); is_burst(name, links.size())) raise("switch-failing", name, links);
  }
}

void FabricCare::find_link_faults() {
  for (auto told = fabric_.reported.begin(); told != fabric_.reported.end();) {
    const auto link = fabric_.links.find(told->first);
    const bool gone = link == fabric_.links.end();
    if (!gone && (link->second.state != LinkState::up || fabric_.watch.trouble(told->first) != nullptr)) {
      ++told;
      continue;
    }
    if (const auto node = gone ? std::nullopt : link->second.node)
      tell_node(*node, [&](NodeStep& each) { each.fabric_signals().link_cleared(link->second); });
    told = fabric_.reported.erase(told);
  }
  const auto explained_by = [&](const std::string& name) {
    const auto suspect = fabric_.suspects.find(name);
    return suspect != fabric_.suspects.end() && suspect->second != "fabric-slow";
  };
  for (const auto& [id, trouble] : fabric_.watch.troubles()) {
    const Link& link = fabric_.links.at(id);
    if (!lasting(trouble, policy().settle) || explained_by(link.near.device) || explained_by(link.far.device)) continue;
    if (link.node && fleet_.nodes.contains(*link.node)) {
      report_to_node(link, trouble);
      continue;
    }
    // With no agent to ask, a host that is restarting looks like a cable that was pulled.
    if (link.to_host && link.state == LinkState::down && (!link.node || !lasting(trouble, fleet_.settings.silence)))
      continue;
    open({.signature = trouble.signature,
          .device = name_of_switch(link.near.device),
          .link = link,
          .summary = fmt::format("{} {} (to {})", id, fleet_.catalog->find(trouble.signature)->title, link.far.str()),
          .evidence = {line_for(link, trouble)}});
  }
}

void FabricCare::report_to_node(const Link& link, const Trouble& trouble) {
  const Node& node = fleet_.nodes.at(link.node.value_or(NodeName()));
  const NodeRecord& record = node.record;
  const auto told = fabric_.reported.find(link.id());
  const bool knows = told != fabric_.reported.end() && told->second == record.log.boot;
  // Its links go down as it restarts, and its validation looks at them.
  const bool steady = node.live.agent.heard >= trouble.since && node.live.agent.booted + policy().settle <= fabric_.surveyed_from;
  if (knows || !steady || out_of_service(record) || fleet_.holds.mute_of(trouble.signature, now_) != nullptr) return;
  fabric_.reported[link.id()] = record.log.boot;
  tell_node(record.name, [&](NodeStep& each) { each.fabric_signals().take(signal_for(link, trouble)); });
}

}  // namespace gpumend
