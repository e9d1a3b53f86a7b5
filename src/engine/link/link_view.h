#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// Describes a link or a switch to `blocker`. A ticket concerns only its switches. An action on a port also disturbs the
// racks, halls and partitions of the nodes behind the link, so their holds, breakers and budgets apply to it.
class LinkView final : public TargetView {
 public:
  LinkView(const Fleet& fleet, const LinkIncident& fault) : fleet_(fleet), fault_(fault) {}

  [[nodiscard]] Footprint footprint(Intent intent) const override;
  [[nodiscard]] std::optional<Blocker> veto(Intent intent) const override;
  [[nodiscard]] std::optional<Blocker> delay(Intent) const override { return std::nullopt; }

  // The racks, halls and other scopes of the nodes that an action on the port disturbs, with or without an agent.
  [[nodiscard]] std::set<std::string> scopes_behind() const;

 private:
  [[nodiscard]] bool would_change_port() const;
  [[nodiscard]] std::vector<std::string> switches() const;

  const Fleet& fleet_;
  const LinkIncident& fault_;
  // What the last footprint refers to.
  mutable std::vector<const Domain*> domains_;
  mutable std::vector<std::string> devices_;
  mutable std::vector<PolicyInForce> policies_;
};

// Whether gpumend must leave the link alone. In the mode observe, it still enables and validates it when a person asks.
[[nodiscard]] inline bool only_observes(const Policy& policy, const LinkIncident& fault) {
  return policy.observes() && !fault.release_requested();
}

[[nodiscard]] std::optional<Blocker> blocker(Intent intent, const Fleet& fleet, const LinkIncident& fault, Time now);
// Completes "it waits for ...".
[[nodiscard]] std::string waiting_for(const Fleet& fleet, const LinkIncident& fault, Time now);

}  // namespace gpumend
