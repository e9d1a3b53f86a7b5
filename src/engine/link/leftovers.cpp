// What gpumend did in the fabric after the backup that its store was restored from, and so has no record of.

#include <algorithm>

#include "base/text.h"
#include "engine/link/care.h"

namespace gpumend {

// A switch does not say who disabled a port, so gpumend cannot take it for its own.
void FabricCare::page_for_ports_disabled_meanwhile(const Links& fresh) {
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
  log(HistoryKind::page,
      fmt::format("Ports were disabled while the controller was away: {}. If its store was restored from a backup, "
                  "gpumend may have disabled them for faults that it no longer knows of. Have their cables checked, "
                  "and enable them by hand",
                  some_of(ports)));
}

// Such a node was waiting for a sweep to validate it, so it keeps its reservation until one has.
void FabricCare::find_unknown_reservations(const std::vector<IdleNode>& idle) {
  for (const NodeName& name : std::set(fabric_.unknown_reservations)) {
    if (out_of_service(fleet_.nodes.at(name).record)) take_back_reservation(name);
  }
  for (const IdleNode& each : idle) {
    const auto node = fleet_.nodes.find(each.name);
    if (node == fleet_.nodes.end() || each.finishing) continue;
    if (!each.reserved || node->second.record.reserved) {
      fabric_.unknown_reservations.erase(each.name);
      continue;
    }
    fabric_.want(each.name, each.name.str() + " is still reserved for a sweep", now_);
    // At first sight, the list may only be older than the end of the reservation.
    if (fabric_.unknown_reservations.insert(each.name).second) continue;
    page_daily("reserved " + each.name.str(),
               each.name.str() +
                   " takes no jobs, because it is reserved for a sweep that gpumend has no record of, as after a "
                   "restore. The reservation ends once a sweep beside idle nodes has passed");
  }
}

// The node then ends it like any other of its own, once it is in service or under a cordon.
void FabricCare::take_back_reservation(const NodeName& name) {
  if (fabric_.unknown_reservations.erase(name) == 0) return;
  tell_node(name, [](NodeStep& each) { each.take_back_reservation(); });
}

}  // namespace gpumend
