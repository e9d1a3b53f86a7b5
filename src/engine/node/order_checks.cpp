#include "engine/node/order_checks.h"

#include "engine/fleet/hosts.h"
#include "engine/node/jobs_at_stake.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

// Says what a wipe would lose, unless the person has confirmed it.
Reply check_wipe(const Fleet& fleet, const Node& node, Action action, const event::Acknowledged& acknowledged) {
  std::string name = node.record.name.str();
  if (const std::vector<NodeName> guests = neighbours_hit(fleet, node, action); !guests.empty())
    name += fmt::format(" and of its virtual machines ({})", names_in(guests));
  const std::string phrase = wipe_phrase(node.record.name);
  if (!loses_data(action) || acknowledged.phrase == phrase) return {};
  std::vector<Job> jobs = node.status().jobs;
  std::erase_if(jobs, [](const Job& job) { return !job.checkpoint_local; });
  return tl::unexpected(
      Refusal{Kind::conflict,
              fmt::format("a {} loses everything on the local disks of {}, {}. This cannot be undone, so it needs the "
                          "confirmation '{}'",
                          action, name,
                          jobs.empty() ? "including any checkpoint that a job keeps there"
                                       : "including the checkpoint of " + describe(jobs),
                          phrase),
              phrase});
}

// A technician may be at work for as long as a ticket is open.
Reply check_tickets(const Fleet& fleet, const Node& node, Action action, const event::Acknowledged& acknowledged) {
  if (const Ticket* other = ticket_in_the_way(fleet, node, action)) {
    return refuse(
        Kind::conflict,
        "its host has the open ticket {}, for {}, so a technician may have their hands in it. That ticket must "
        "end first",
        other->id, other->node.str());
  }
  const auto& incident = node.record.incident;
  if (!disruptive(action) || !incident || !incident->waits_for_technician() || !incident->ticket) return {};
  if (acknowledged.ticket == incident->ticket->id) return {};
  return refuse(Kind::conflict,
                "{0} has the open ticket {1}, so a technician may have their hands in it. Make sure that nobody does, "
                "and then order the {2} again with --cancel-ticket {1}",
                node.record.name.str(), incident->ticket->id, action);
}

}  // namespace

Reply refuse_retired(const NodeName& node) {
  return refuse(Kind::conflict, "{0} is retired; 'gpumend burn-in {0}' brings it back as a new node", node.str());
}

Reply check_action(const Fleet& fleet, const Node& node, const event::ChooseRepair& order, Time now) {
  const Action action = order.action;
  const NodeRecord& record = node.record;
  if (retired(record)) return refuse_retired(record.name);
  if (!takes_node_out(action))
    return refuse(Kind::invalid, "{} is not a repair; to do nothing, release the node", action);
  if (on_a_port(action)) return refuse(Kind::invalid, "{} is for a link between two switches, not for a node", action);
  if (disruptive(action) && !fleet.settings.executors.contains(action))
    return refuse(Kind::invalid, "{} is not configured under 'actions'", action);
  if (const std::string_view why = why_unreachable(fleet, node, action, now); !why.empty())
    return refuse(Kind::conflict, "a {} cannot reach {}: {}", action, record.name.str(), why);
  if (lacks_service_for(action, fleet, record))
    return refuse(Kind::conflict, "{} has no fault that names a service to restart", record.name.str());
  if (action == Action::migrate && !fleet.free_spare(node, now))
    return refuse(Kind::conflict, "there is no spare for it");
  if (order.overrides && order.by.reason.empty()) return refuse(Kind::invalid, "an override needs a reason");
  if (record.incident && record.incident->in<phase::Repairing>())
    return refuse(Kind::conflict, "repair {} is running; wait for it to end",
                  record.incident->repair.value_or(Repair()).id);
  return {};
}

bool lacks_service_for(Action action, const Fleet& fleet, const NodeRecord& node) {
  return action == Action::restart_service && fleet.settings.executor_kinds.contains(action) &&
         (!node.incident || service_of(node.incident->fault.component).empty());
}

Reply check_dangers(const Fleet& fleet, const Node& node, const event::ChooseRepair& order) {
  return check_tickets(fleet, node, order.action, order.acknowledged).and_then([&] {
    return check_wipe(fleet, node, order.action, order.acknowledged);
  });
}

}  // namespace gpumend
