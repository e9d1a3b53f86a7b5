#include "engine/membership.h"

#include "engine/fleet/expected_nodes.h"
#include "engine/node/absence.h"
#include "engine/node/visit.h"

namespace gpumend {
namespace {

void check_with_scheduler(Fleet& fleet, Outputs& out, Node& node) {
  std::ignore = visit(fleet, node, out, [](NodeStep& each) { each.membership().check_now(); });
}

// `has_left` says that the machine is known to run under its new name already.
Reply check_old_name(const Fleet& fleet, const Node& node, bool has_left, Time now) {
  const NodeRecord& record = node.record;
  const std::string& name = record.name.str();
  if (record.membership.renamed_to) return require_not_gone(record);
  if (retired(record)) return refuse(Refusal::Kind::conflict, "{} is retired", name);
  if (record.incident && record.incident->in<phase::Repairing>())
    return refuse(Refusal::Kind::conflict, "a repair of {} is running; wait for it to end", name);
  // Its cordon, its repair and its ticket all go by the old name.
  if (record.incident && !record.membership.gone() && !has_left) {
    return refuse(Refusal::Kind::conflict,
                  "{0} has an open incident. Wait for its end, or delete {0} from the scheduler or run 'gpumend remove "
                  "{0}' first; its faults then follow it to the new name",
                  name);
  }
  if (!record.quarantines.empty())
    return refuse(Refusal::Kind::conflict, "ticket {} must be done first", record.quarantines.front().id);
  if (fleet.is_under(SuspensionKind::exclusion, node, now))
    return refuse(Refusal::Kind::conflict, "{0} is excluded, and the new name would not be; include {0} first", name);
  return {};
}

// The machine may have enrolled under its new name already.
Reply check_same_machine(const Fleet& fleet, const Node& old, const Node& taken, Time now) {
  const NodeIdentity& identity = old.record.identity;
  const std::string& other = taken.record.identity.machine;
  const bool both_report =
      fleet.hears_agent(old, now) && fleet.hears_agent(taken, now) && old.record.log.boot != taken.record.log.boot;
  const bool differ = identity.is_another_machine(other) || (both_report && !identity.is_same_machine(other));
  if (!differ) return {};
  return refuse(Refusal::Kind::conflict, "{0} is another machine, as far as the agents show, and has that name",
                taken.record.name.str());
}

Reply rename(Fleet& fleet, Outputs& out, const event::Rename& event, bool has_left) {
  const auto found = fleet.nodes.find(event.node);
  if (found == fleet.nodes.end()) return refuse_unknown(event.node);
  if (event.node == event.new_name) return refuse(Refusal::Kind::invalid, "that is its name already");
  Node& old = found->second;
  if (old.record.membership.renamed_to == event.new_name) return {};
  if (Reply possible = check_old_name(fleet, old, has_left, out.now()); !possible) return possible;
  if (!expects(fleet, event.new_name)) {
    return refuse(Refusal::Kind::not_found,
                  "neither the inventory nor the scheduler is known to have {}. Rename the node there first, and try "
                  "again in a minute",
                  event.new_name.str());
  }
  const auto taken = fleet.nodes.find(event.new_name);
  const bool has_enrolled = taken != fleet.nodes.end() && !taken->second.record.log.boot.empty() &&
                            taken->second.record.membership.absence != Absence::removed;
  if (Reply same = has_enrolled ? check_same_machine(fleet, old, taken->second, out.now()) : Reply(); !same)
    return same;

  const NodeRecord past = old.record;
  const HealthRecord health = old.health.unpack();
  if (Reply left = visit(fleet, old, out, [&](NodeStep& each) { return each.renaming().give_up(event); }); !left)
    return left;
  Node& heir = taken != fleet.nodes.end() ? taken->second : add_node(fleet, event.new_name, out.now());
  out.records().renames.push_back({event.node, event.new_name});
  return visit(fleet, heir, out,
               [&](NodeStep& each) { each.renaming().inherit(past, health, has_enrolled, event.by); });
}

}  // namespace

void take_node_list(Fleet& fleet, Outputs& out, const std::vector<ListedNode>& listed) {
  std::set<const Node*> seen;
  for (const ListedNode& entry : listed) {
    const auto found = fleet.nodes.find(entry.name);
    if (found == fleet.nodes.end()) continue;
    Node& node = found->second;
    seen.insert(&node);
    if (!is_news(entry, node.record.membership)) continue;
    const Policy* policy = node.policy;
    std::ignore = visit(fleet, node, out, [&](NodeStep& each) { each.membership().take_listing(entry); });
    if (node.policy != policy) std::ignore = visit(fleet, node, out, [](NodeStep& each) { each.reconfigure(); });
  }
  for (auto& [name, node] : fleet.nodes) {
    const NodeMembership& membership = node.record.membership;
    if (membership.was_listed && !membership.gone() && !seen.contains(&node)) check_with_scheduler(fleet, out, node);
  }
}

void check_nodes_that_came_or_went(Fleet& fleet, Outputs& out, const Inventory& places) {
  // A new name may be one that an agent is about to enrol under, or that a person is about to rename a node to.
  const auto is_unknown = [&](const auto& place) {
    return !fleet.knows(place.first) && !fleet.labelled->contains(place.first);
  };
  if (fleet.labelled && std::ranges::any_of(places, is_unknown)) hurry_node_list(fleet);
  for (auto& [name, node] : fleet.nodes) {
    const bool is_there = places.contains(name);
    const bool was_there = fleet.labelled ? fleet.labelled->contains(name) : !node.record.membership.gone();
    if (is_there != was_there) check_with_scheduler(fleet, out, node);
  }
}

Reply rename_node(Fleet& fleet, Outputs& out, const event::Rename& event) { return rename(fleet, out, event, false); }

void follow_faulty_machine(Fleet& fleet, Outputs& out, const event::Enrol& event) {
  const std::optional<NodeName> old_name = fleet.index().only_home_of_faulty(event.machine);
  if (!old_name) return;
  Node& old = fleet.nodes.at(*old_name);
  const bool is_former = std::ranges::count(old.record.former_machines, event.machine, &FormerMachine::id) > 0;
  if (*old_name == event.node && !is_former) return;
  // Some makers give every board the same id.
  const auto shares_the_id = [&](const auto& each) {
    const NodeRecord& other = each.second.record;
    if (other.name == event.node || other.membership.gone() || !other.identity.is_same_machine(event.machine))
      return false;
    const bool runs_beside_it = fleet.hears_agent(each.second, out.now()) && other.log.boot != event.log_end.boot;
    return other.name != *old_name || runs_beside_it;
  };
  if (std::ranges::any_of(fleet.nodes, shares_the_id)) return;

  if (is_former) {
    FormerMachine former;
    std::ignore =
        visit(fleet, old, out, [&](NodeStep& each) { former = each.renaming().give_up_former(event.machine); });
    std::ignore = visit(fleet, fleet.nodes.at(event.node), out,
                        [&](NodeStep& each) { each.renaming().inherit_former(former, *old_name); });
    return;
  }
  const event::Actor by{std::string(self), "it is the same machine, and has open faults"};
  if (const Reply renamed = rename(fleet, out, {*old_name, event.node, by}, true); !renamed) {
    out.log(HistoryKind::page,
            fmt::format("{0} is the machine that was {1}, and takes jobs with that node's faults open. Run 'gpumend "
                        "rename {1} {0}', which was refused just now: {2}",
                        event.node.str(), old_name->str(), renamed.error().message),
            self);
  }
}

}  // namespace gpumend
