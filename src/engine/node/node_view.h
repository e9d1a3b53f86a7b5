#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// Describes a node to `blocker`: which scopes it is in, and its own reasons to wait.
class NodeView final : public TargetView {
 public:
  NodeView(const Fleet& fleet, const Node& node, Time now)
      : fleet_(fleet), node_(node), policy_{node.policy, node.group}, now_(now) {}

  [[nodiscard]] Footprint footprint(Intent intent) const override;
  [[nodiscard]] std::optional<Blocker> veto(Intent intent) const override;
  [[nodiscard]] std::optional<Blocker> delay(Intent intent) const override;

 private:
  [[nodiscard]] std::optional<Blocker> veto_of_action() const;
  [[nodiscard]] std::optional<Blocker> delay_of_action() const;

  const Fleet& fleet_;
  const Node& node_;
  PolicyInForce policy_;
  Time now_;
};

[[nodiscard]] std::optional<Blocker> blocker(Intent intent, const Fleet& fleet, const Node& node, Time now);

}  // namespace gpumend
