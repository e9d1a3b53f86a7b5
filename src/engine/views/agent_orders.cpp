#include "engine/views/agent_orders.h"

#include "engine/fleet/blockers.h"
#include "engine/node/node_links.h"
#include "engine/node/node_view.h"

namespace gpumend {
namespace {

constexpr Duration order_lifetime = 2min;

// An outage is forgotten only once somebody has seen to the cable, or has answered for it.
bool keeps_outages(const NodeRecord& node, const NodeIncident& incident, const Catalog& catalog) {
  const auto is_answered_outage = [&](const OpenFault& each) {
    const Signature* signature = catalog.find(each.diagnosis.signature);
    return signature != nullptr && signature->happened && !each.stands();
  };
  return !incident.ticket && !incident.release_requested() && std::ranges::none_of(node.faults, is_answered_outage);
}

Task validation_task(const Fleet& fleet, const Node& node, const NodeIncident& incident, std::uint64_t id) {
  const Policy& policy = *node.policy;
  Task task{.id = id, .afresh = true, .keeps_outages = keeps_outages(node.record, incident, *fleet.catalog)};
  if (!incident.validation()->under_load) return task;
  task.suite = incident.burn_in ? policy.burn_in.suite : policy.validation.suite;
  task.found_in = incident.found_in;
  const ComponentKind kind = incident.fault.component.kind;
  const bool ambiguous = (incident.repair && incident.repair->action == Action::validate) ||
                         kind == ComponentKind::host || kind == ComponentKind::chassis;
  const bool several = std::ranges::any_of(node.record.faults, [&](const OpenFault& each) {
    return each.diagnosis.component.kind != kind && !(each.stands() && each.needs_hardware());
  });
  if (!incident.burn_in && !ambiguous && !several) task.focus = kind;
  return task;
}

Standing standing_of(const Node& node, const NodeIncident& incident) {
  if (!out_of_service(node.record) || incident.in<phase::Releasing>() || awaits_sweep(node.record))
    return Standing::in_service;
  return incident.cordon.in_place() && node.status().scheduled ? Standing::cordoned : Standing::leaving;
}

// The gates were passed when it was issued, so an agent that has been away does not get it late.
std::optional<LocalRepair> local_repair(const Fleet& fleet, const Node& node, const NodeIncident& incident) {
  const auto* issued = std::get_if<phase::Repairing>(&incident.phase);
  if (issued == nullptr || !issued->by_agent || issued->outcome) return std::nullopt;
  if (!incident.repair || !node.live.agent.heard) return std::nullopt;
  const Repair& repair = *incident.repair;
  const Time now = *node.live.agent.heard;
  if (now >= std::min(repair.issued.value_or(now) + order_lifetime, issued->deadline)) return std::nullopt;
  if (blocker(Intent::plan, fleet, node, now)) return std::nullopt;  // such as a pause that came since
  return LocalRepair{repair.id,          incident.treated_at.boot, repair.action,         repair.component,
                     repair.authority(), repair.summary,           issued->deadline - now};
}

}  // namespace

AgentOrders orders_for(const Fleet& fleet, const Node& node) {
  AgentOrders orders{.heartbeat = fleet.settings.heartbeat, .controller_started = fleet.started};
  const Duration hurried = std::min(orders.heartbeat, busy_heartbeat);
  if (!node.live.boots.others.empty())
    orders.heartbeat = hurried;  // quick reports soon show whether two machines are running
  orders.lacks_health = node.live.health_sequence == 0 && !retired(node.record);
  orders.settled = !node.record.incident && !node.record.old_fault && !node.policy->observes();
  if (only_observes(node)) {
    orders.verdict.standing = Standing::observed;
    return orders;
  }
  if (const IdleTest& test = node.live.idle_test; test.task && !test.results) {
    orders.heartbeat = hurried;
    orders.task = Task{.id = *test.task, .suite = node.policy->idle_tests.suite, .yields = true};
  }
  if (!node.record.incident) return orders;

  const NodeIncident& incident = *node.record.incident;
  if (!incident.in<phase::Retired>() && !node.record.membership.gone()) orders.heartbeat = hurried;
  if (!incident.in<phase::Confirming>() && !incident.in<phase::Releasing>()) {
    const bool unproven = incident.burn_in || incident.in<phase::Retired>();
    orders.verdict = {standing_of(node, incident), unproven ? Verdict::faulty : incident.fault.verdict,
                      incident.fault.summary};
  }
  const bool imminent = incident.in<phase::Draining>() && node.status().jobs.empty();
  orders.spare_gpus =
      (imminent || incident.in<phase::Repairing>()) && incident.repair && incident.repair->action == Action::gpu_reset;
  if (incident.in<phase::Draining>() && node.live.collection.awaits_agent) orders.collect = node.live.collection.repair;
  orders.repair = local_repair(fleet, node, incident);
  if (node.live.scripts.task) orders.task = Task{.id = *node.live.scripts.task};
  if (const auto* confirming = std::get_if<phase::Confirming>(&incident.phase);
      confirming != nullptr && confirming->task)
    orders.task = Task{.id = *confirming->task};
  if (const auto* validating = std::get_if<phase::Validating>(&incident.phase);
      validating != nullptr && validating->task)
    orders.task = validation_task(fleet, node, incident, *validating->task);
  return orders;
}

}  // namespace gpumend
