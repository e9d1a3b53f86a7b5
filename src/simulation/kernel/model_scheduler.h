#pragma once

#include <functional>
#include <span>

#include "simulation/kernel/model_node.h"

namespace gpumend::sim {

// What a scheduler does when a call reaches it. Whether and when a call reaches it is up to the caller.
class ModelScheduler {
 public:
  explicit ModelScheduler(std::function<ModelNode&(const NodeName&)> node_named) : node_named_(std::move(node_named)) {}

  [[nodiscard]] NodeStatus read(const effect::ReadNodeStatus& read) const;
  [[nodiscard]] std::vector<ListedNode> list(std::span<const NodeName> names) const;
  void apply(const effect::Cordon& cordon) const;
  void apply(const effect::Uncordon& uncordon) const;
  void apply(const effect::Evict& evict) const;
  void apply(const effect::Reserve& reserve) const;

 private:
  std::function<ModelNode&(const NodeName&)> node_named_;
};

}  // namespace gpumend::sim
