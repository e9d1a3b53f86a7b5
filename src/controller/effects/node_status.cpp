#include "controller/effects/node_status.h"

namespace gpumend {
namespace {

// A hypervisor need not be known to the scheduler.
Result<NodeStatus> read_one(const Scheduler& scheduler, const effect::ReadNodeStatus& query,
                            const std::stop_token& stop) {
  auto status = scheduler.status(query, stop);
  if (status && status->membership == Membership::deleted && query.node == query.hypervisor)
    return NodeStatus{.scheduled = false};
  return status;
}

}  // namespace

Result<NodeStatus> read_status(const Scheduler& scheduler, const effect::ReadNodeStatus& query,
                               const std::stop_token& stop) {
  auto status = read_one(scheduler, query, stop);
  for (const NodeName& name : query.neighbours) {
    if (!status) break;
    auto other =
        read_one(scheduler, {.node = name, .evicted_at = query.evicted_at, .hypervisor = query.hypervisor}, stop);
    // The engine names no neighbour that it knows to be gone, so this one may be running jobs under another name.
    if (other && other->membership == Membership::deleted) other = fail("the scheduler has no such node");
    if (!other) return fail("for {}, which shares its host: {}", name.str(), other.error().message);
    status->neighbours.push_back({name, other->cordoned || !other->scheduled, std::move(other->jobs),
                                  std::move(other->bystanders), other->has_only_controller, other->scheduled,
                                  std::move(other->eviction_losses), std::move(other->bystander_losses)});
  }
  return status;
}

}  // namespace gpumend
