#include "simulation/kernel/model_scheduler.h"

namespace gpumend::sim {

NodeStatus ModelScheduler::read(const effect::ReadNodeStatus& read) const {
  NodeStatus status = node_named_(read.node).status;
  if (!read.with_jobs) status.jobs.clear();
  for (const NodeName& name : read.neighbours) {
    const NodeStatus& other = node_named_(name).status;
    status.neighbours.push_back({name, other.cordoned, other.jobs, other.bystanders, other.has_only_controller, true,
                                 other.eviction_losses, other.bystander_losses});
  }
  return status;
}

void ModelScheduler::apply(const effect::Cordon& cordon) const {
  NodeStatus& status = node_named_(cordon.node).status;
  status.cordoned = true;
  status.reason = cordon.reason;
  status.automatic = false;
}

void ModelScheduler::apply(const effect::Uncordon& uncordon) const {
  NodeStatus& status = node_named_(uncordon.node).status;
  status.cordoned = false;
  status.reason.clear();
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
