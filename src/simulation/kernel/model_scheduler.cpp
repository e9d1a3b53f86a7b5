#include "simulation/kernel/model_scheduler.h"

namespace gpumend::sim {

NodeStatus ModelScheduler::read(const effect::ReadNodeStatus& read) const {
  const ModelNode& node = node_named_(read.node);
  if (node.membership == Membership::deleted) return {.membership = Membership::deleted};
  if (node.hidden && node.membership == Membership::powered_down) return status_of_hidden_node();
  NodeStatus status = node.status;
  status.membership = node.membership;
  status.instance = node.instance();
  if (!read.with_jobs) status.jobs.clear();
  for (const NodeName& name : read.neighbours) {
    const NodeStatus& other = node_named_(name).status;
    status.neighbours.push_back({name, other.cordoned, other.jobs, other.bystanders, other.has_only_controller, true,
                                 other.eviction_losses, other.bystander_losses});
  }
  return status;
}

std::vector<ListedNode> ModelScheduler::list(std::span<const NodeName> names) const {
  std::vector<ListedNode> listed;
  for (const NodeName& name : names) {
    const ModelNode& node = node_named_(name);
    if (node.membership != Membership::deleted) listed.push_back({name, node.membership, node.instance()});
  }
  return listed;
}

void ModelScheduler::apply(const effect::Cordon& cordon) const {
  NodeStatus& status = node_named_(cordon.node).status;
  status.cordoned = true;
  status.reason = cordon.reason;
  status.automatic = status.restart_may_lift = false;
  status.reason_edit = ReasonEdit::none;
  status.lifts_cordons.clear();
}

void ModelScheduler::apply(const effect::Uncordon& uncordon) const {
  NodeStatus& status = node_named_(uncordon.node).status;
  status.cordoned = status.restart_may_lift = false;
  status.reason.clear();
  status.reason_edit = ReasonEdit::none;
}

void ModelScheduler::apply(const effect::Evict& evict) const {
  std::vector<NodeName> nodes = evict.neighbours;
  nodes.push_back(evict.node);
  for (const NodeName& name : nodes) {
    NodeStatus& status = node_named_(name).status;
    if (evict.gpu_holders && status.jobs.empty()) status.gpu_holders.clear();
    status.jobs.clear();
    status.eviction_losses.clear();
    if (!evict.bystanders) continue;
    status.bystanders.clear();
    status.bystander_losses.clear();
  }
}

void ModelScheduler::apply(const effect::Reserve& reserve) const { node_named_(reserve.node).reserved = reserve.on; }

}  // namespace gpumend::sim
