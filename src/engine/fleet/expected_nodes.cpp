#include "engine/fleet/expected_nodes.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr Duration between_pages = 24h;
constexpr Duration between_hurried_calls = 10s;
constexpr std::size_t nodes_named = 10;

}  // namespace

void request_expected_nodes(Fleet& fleet, Outputs& out) {
  const Time now = out.now();
  fleet.expected_nodes.called = now;
  // Where the scheduler's labels are watched, they show at once when a node comes or goes.
  const bool is_only_news = fleet.settings.lists_nodes && !fleet.settings.reads_labels;
  fleet.expected_nodes.wake = now + std::min<Duration>(fleet.settings.silence, is_only_news ? 1min : 10min);
  if (fleet.settings.lists_nodes) {
    out.request(effect::List{}, Access::read_only);
    return;
  }
  std::vector<NodeName> nodes;
  for (const auto& [name, place] : *fleet.settings.inventory) {
    if (!place.spare && place.gpus > 0) nodes.push_back(name);
  }
  if (nodes.empty()) fleet.expected_nodes.wake.reset();
  take_expected_nodes(fleet, out, as_listed(nodes));
}

void take_expected_nodes(Fleet& fleet, Outputs& out, const Result<std::vector<ListedNode>>& nodes) {
  const Time now = out.now();
  ExpectedNodes& expected_nodes = fleet.expected_nodes;
  if (!nodes) {
    if (now >= expected_nodes.failure_paged + between_pages) {
      expected_nodes.failure_paged = now;
      out.page("The scheduler's nodes cannot be listed, so a missing agent goes unseen: " + nodes.error().message);
    }
    return;
  }
  std::map<NodeName, Time> absent;
  std::vector<std::string> overdue;
  expected_nodes.exempt.clear();
  expected_nodes.listed.clear();
  for (const ListedNode& listed : *nodes) {
    const NodeName& name = listed.name;
    const auto exempts = [&](const std::string& pattern) { return matches_glob(pattern, name.str()); };
    if (fleet.nodes.contains(name)) continue;
    if (fleet.settings.lists_nodes) expected_nodes.listed.emplace(name, listed);
    if (listed.membership != Membership::present || std::ranges::any_of(fleet.settings.agentless, exempts)) {
      expected_nodes.exempt.insert(name);
      continue;
    }
    const auto known = expected_nodes.absent.find(name);
    const auto [entry, fresh] =
        absent.try_emplace(name, known == expected_nodes.absent.end() ? now + fleet.settings.silence : known->second);
    if (!fresh || now < entry->second) continue;
    entry->second = now + between_pages;
    overdue.push_back(name.str());
  }
  if (!std::ranges::equal(std::views::keys(absent), std::views::keys(expected_nodes.absent))) ++fleet.placings;
  expected_nodes.absent = std::move(absent);
  if (overdue.empty()) return;
  const std::size_t count = overdue.size();
  overdue.resize(std::min(count, nodes_named));
  out.page(fmt::format("No agent has enrolled on {}, so faults there go unseen: {}{}. 'gpumend agents' lists them",
                       counted(count, "node"), join(overdue, ", "), count > nodes_named ? ", ..." : ""));
}

Node& add_node(Fleet& fleet, const NodeName& name, Time now) {
  NodeRecord record{.name = name};
  if (const auto listed = fleet.expected_nodes.listed.extract(name)) {
    record.membership = {
        .was_listed = true, .instance = listed.mapped().instance, .partitions = join(listed.mapped().partitions, ",")};
  }
  Node& node = fleet.add(std::move(record));
  node.live.agent.listening_since = now;
  return node;
}

bool expects(const Fleet& fleet, const NodeName& node) {
  return fleet.knows(node) || (!fleet.settings.lists_nodes && fleet.settings.inventory->empty());
}

void hurry_node_list(Fleet& fleet) {
  ExpectedNodes& expected_nodes = fleet.expected_nodes;
  if (fleet.settings.lists_nodes && expected_nodes.wake)
    expected_nodes.wake = std::min(*expected_nodes.wake, expected_nodes.called + between_hurried_calls);
}

void meet_stranger(Fleet& fleet, Outputs& out, const NodeName& node) {
  const Time now = out.now();
  ExpectedNodes& expected_nodes = fleet.expected_nodes;
  hurry_node_list(fleet);  // the node may have been added to the scheduler since it was last asked
  if (now < fleet.started + fleet.start_grace() || now < expected_nodes.stranger_paged + between_pages) return;
  expected_nodes.stranger_paged = now;
  out.page(
      fmt::format("An agent asked to enrol as {}, which neither the inventory nor the scheduler was known to have. It "
                  "enrols once one of them does",
                  node.str()));
}

Presence presence(const Fleet& fleet, const Node& node, Time now) {
  const AgentContact& agent = node.live.agent;
  if (node.record.membership.absence && !fleet.hears_agent(node, now)) return Presence::off;
  if (node.record.log.boot.empty()) return Presence::missing;
  // An agent that cannot enrol has taken the place of the one that used to report.
  const bool displaced = node.live.membership_check.refused >= agent.silent_since() + fleet.start_grace();
  const bool unheard_since_change = !agent.heard && node.record.membership.changed > fleet.started;
  return displaced || unheard_since_change || now >= agent.silent_since() + fleet.settings.silence
             ? Presence::stale
             : Presence::reporting;
}

std::vector<AgentSummary> list_agents(const Fleet& fleet, const NodeName& after, std::size_t limit,
                                      std::optional<Presence> only, Time now) {
  std::vector<AgentSummary> list;
  auto enrolled = fleet.nodes.upper_bound(after);
  auto absent = fleet.expected_nodes.absent.upper_bound(after);
  while (list.size() < limit && (enrolled != fleet.nodes.end() || absent != fleet.expected_nodes.absent.end())) {
    if (absent != fleet.expected_nodes.absent.end() &&
        (enrolled == fleet.nodes.end() || absent->first <= enrolled->first)) {
      const NodeName& name = (absent++)->first;
      if (!fleet.nodes.contains(name) && only.value_or(Presence::missing) == Presence::missing) list.push_back({name});
      continue;
    }
    const Node& node = (enrolled++)->second;
    const Presence state = presence(fleet, node, now);
    const bool wanted = !node.record.membership.absence || only == Presence::off;
    if (retired(node.record) || !wanted || only.value_or(state) != state) continue;
    AgentSummary& summary = list.emplace_back(AgentSummary{node.record.name, state, node.live.agent.heard});
    for (const CheckResult& check : node.health.unpack().checks) {
      if (check.outcome == CheckOutcome::fail) summary.failing.push_back(check.name);
      if (check.outcome == CheckOutcome::unknown) summary.unknown.push_back(check.name);
    }
  }
  return list;
}

}  // namespace gpumend
