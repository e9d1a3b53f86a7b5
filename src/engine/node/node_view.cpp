#include "engine/node/node_view.h"

#include "engine/fleet/hosts.h"
#include "engine/node/absence.h"
#include "engine/node/clones.h"
#include "engine/node/node_links.h"

namespace gpumend {
namespace {

// Long enough for a scheduler to have noticed that a replica is gone.
constexpr Duration between_replicas = 1min;

// Under a request to lift the cordon that is still on its way, a job could start during the repair. An earlier
// controller started nothing once this one led, and what it had started has the scheduler's timeout.
std::optional<Blocker> release_in_flight(const Fleet& fleet, const Node& node, Time now) {
  if (node.record.releases_in_doubt.empty()) return std::nullopt;
  const Time end = std::max(node.record.releases_in_doubt.back(), fleet.started) + fleet.settings.scheduler_timeout;
  if (now >= end) return std::nullopt;
  return Blocker{"an earlier request to lift its cordon, which was never answered, to run out", end};
}

}  // namespace

std::optional<Blocker> blocker(Intent intent, const Fleet& fleet, const Node& node, Time now) {
  return blocker(intent, NodeView(fleet, node, now), fleet.safeguards(now));
}

Footprint NodeView::footprint(Intent intent) const {
  const NodeRecord& record = node_.record;
  Footprint footprint{.domains = node_.budget.domains(),
                      .node = &record.name,
                      .policies = {&policy_, 1},
                      .faulty = !record.faults.empty(),
                      .counted = node_.budget.repairing()};
  if (!record.incident) return footprint;
  const NodeIncident& incident = *record.incident;
  footprint.signature = incident.fault.signature;
  footprint.release_requested = incident.release_requested();
  footprint.overridden = incident.repair && incident.repair->overrides;
  if (intent == Intent::leave_service) {
    footprint.overridden = footprint.overridden || incident.burn_in;
    // The limit never blocks the repair of a node that is out already and needs its whole host. So the nodes of one
    // host at a time may go over it.
    if (incident.fault.signature == shared_host_signature) footprint.out_on_host = others_out_on_host(fleet_, node_);
  }
  // A cordon that gpumend has written once is kept in place.
  if (intent == Intent::cordon) footprint.overridden = footprint.overridden || incident.burn_in || !untouched(record);
  if (intent == Intent::release) footprint.overridden = incident.forced();
  return footprint;
}

std::optional<Blocker> NodeView::veto(Intent intent) const {
  if (auto absence = blocker_of_absence(intent, fleet_, node_, now_)) return absence;
  switch (intent) {
    case Intent::plan:
      if (auto dispute = blocker_of_dispute(node_, now_)) return dispute;
      if (auto work = blocker_on_host(fleet_, node_); work && !joins_ticket_on_host(fleet_, node_, now_)) return work;
      break;
    case Intent::act: return veto_of_action();
    case Intent::keep_acting: return blocker_of_neighbours(fleet_, node_, now_);
    case Intent::release: return blocker_to_returning_to_host(fleet_, node_);
    default: break;
  }
  return std::nullopt;
}

std::optional<Blocker> NodeView::delay(Intent intent) const {
  if (intent == Intent::plan) return blocker_in_fabric(fleet_, node_);
  return intent == Intent::act ? delay_of_action() : std::nullopt;
}

std::optional<Blocker> NodeView::veto_of_action() const {
  if (auto release = release_in_flight(fleet_, node_, now_)) return release;
  const std::optional<Repair>& repair = node_.record.incident->repair;
  if (const Ticket* ticket = repair ? ticket_in_the_way(fleet_, node_, repair->action) : nullptr)
    return Blocker{fmt::format("a technician to finish ticket {}, on its host", ticket->id)};
  // The node may have been restarted, and cured, while the controller was away.
  const Time grace_ends = fleet_.started + fleet_.start_grace();
  if (node_.live.agent.heard || now_ >= grace_ends) return std::nullopt;
  return Blocker{"its agent to report after the controller's start", grace_ends};
}

std::optional<Blocker> NodeView::delay_of_action() const {
  const NodeIncident& incident = *node_.record.incident;
  const Policy& policy = *node_.policy;
  if (now_ < incident.fault_since + policy.settle)
    return Blocker{"the fault to settle", incident.fault_since + policy.settle};
  if (const auto returned = node_.record.returned; returned && !incident.acted && now_ < *returned + policy.cooldown)
    return Blocker{"the cooldown after its last repair", *returned + policy.cooldown};
  if (node_.budget.repairing()) return std::nullopt;
  const std::map<std::string, Time>& evictions = fleet_.pacing.service_evictions;
  for (const Job& job : node_.status().jobs) {
    const auto last = evictions.find(job.service);
    if (last != evictions.end() && now_ < last->second + between_replicas)
      return Blocker{job.service + " to recover from losing another replica", last->second + between_replicas};
  }
  return std::nullopt;
}

}  // namespace gpumend
