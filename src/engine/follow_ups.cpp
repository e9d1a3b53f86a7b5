#include "engine/follow_ups.h"

#include "engine/fleet/hosts.h"
#include "engine/node/making_room.h"
#include "engine/node/visit.h"

namespace gpumend {
namespace {

// Faulty nodes leave service before degraded ones, and the oldest first.
void admit_queued(Fleet& fleet, Outputs& out) {
  std::vector<Node*> queue;
  queue.reserve(fleet.index().queued().size());
  for (const auto& [id, name] : fleet.index().queued()) queue.push_back(&fleet.nodes.at(name));
  std::ranges::stable_partition(
      queue, [](const Node* each) { return each->record.incident->fault.verdict == Verdict::faulty; });

  std::set<NodeName> making_room;
  for (Node* node : queue) {
    const std::optional<Blocker> wait = blocker(Intent::leave_service, fleet, *node, out.now());
    if (!wait) {
      visit(fleet, *node, out, [](NodeStep& each) { each.admission().admit(); });
    } else if (const Node* degraded = node_to_make_room(fleet, *node, making_room, out.now())) {
      making_room.insert(degraded->record.name);
      visit(fleet, degraded->record.name, out,
            [&](NodeStep& each) { each.admission().make_room_for(node->record.name); });
    } else if (wait->until) {
      fleet.set_wake(*node, std::min(*wait->until, node->wake.value_or(Time::max())));
    }
  }
}

void light_locators(const Fleet& fleet, Outputs& out) {
  for (const Ticket& ticket : out.records().tickets) {
    if (!fleet.nodes.contains(ticket.node) || ticket.remote) continue;
    const HostAccess host = access_to(fleet, ticket.host.value_or(ticket.node));
    if (!host.bmc.empty()) out.request(effect::Locate{host, ticket.state == TicketState::open}, Access::read_only);
  }
}

}  // namespace

void do_follow_ups(Fleet& fleet, Outputs& outputs) {
  FollowUps& work = outputs.follow_ups();
  for (const auto& wanted : std::exchange(work.neighbours_to_cordon, {}))
    visit(fleet, wanted.first, outputs, [&](NodeStep& each) { each.admission().make_way_for(wanted.second); });
  if (std::exchange(work.room_appeared, false)) admit_queued(fleet, outputs);
  for (const NodeName& name : std::exchange(work.quarantines_to_review, {}))
    visit(fleet, name, outputs, [](NodeStep& each) { each.quarantines().review(); });
  light_locators(fleet, outputs);
}

}  // namespace gpumend
