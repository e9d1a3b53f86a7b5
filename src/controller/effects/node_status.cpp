#include "controller/effects/node_status.h"

namespace gpumend {
namespace {

// A hypervisor need not be known to the scheduler. Any other unknown node is an error, because it may be running jobs
// under another name.
Result<NodeStatus> read_one(const Scheduler& scheduler, const effect::ReadNodeStatus& query,
                            const std::stop_token& stop) {
  auto status = scheduler.status(query, stop);
  if (!status && query.node == query.hypervisor && !scheduler.has(query.node, stop).value_or(true))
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
    if (!other) return fail("for {}, which shares its host: {}", name.str(), other.error().message);
    status->neighbours.push_back({name, other->cordoned || !other->scheduled, std::move(other->jobs),
                                  std::move(other->bystanders), other->has_only_controller, other->scheduled});
  }
  return status;
}

}  // namespace gpumend
