#include "engine/node/neighbours.h"

#include "engine/fleet/hosts.h"
#include "engine/node/jobs_at_stake.h"

namespace gpumend {

bool Neighbours::confirm_read() {
  if (shows_its_neighbours(status(), fleet_, node_, now_)) return true;
  scheduler_.read_at(now_);
  return false;
}

void Neighbours::cordon() {
  const std::optional<Ticket>& ticket = incident().ticket;
  const std::string cause =
      ticket && in<phase::Ticketed>() ? fmt::format("ticket {}", ticket->id) : std::to_string(open_repair().id);
  for (const NeighbourStatus& neighbour : status().neighbours) {
    const auto other = fleet_.nodes.find(neighbour.node);
    if (other == fleet_.nodes.end()) continue;
    const auto& held = other->second.record.incident;

    if ((!held || held->in<phase::Confirming>()) &&
        log_.should_log(fmt::format("neighbour {} {}", neighbour.node.str(), cause)))
      out_.follow_ups().neighbours_to_cordon.emplace(neighbour.node, name());
  }
}

void Neighbours::cordon_anew() {
  log_.forget_with_prefix("neighbour ");
  scheduler_.read_at(now_);
}

bool Neighbours::are_out() {
  if (!confirm_read()) return false;
  cordon();
  return !blocker_of_neighbours(fleet_, node_, now_);
}

}  // namespace gpumend
