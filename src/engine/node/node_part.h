#pragma once

#include "engine/node/node_health.h"
#include "engine/node/node_view.h"

namespace gpumend {

// What every part of a node's step may use. The fleet and the node are read-only here. A part can change only the state
// that its own constructor is given, and NodeStep shows who is given what.
class NodePart {
 public:
  NodePart(const Fleet& fleet, const Node& node, const NodeHealth& health, NodeLog& log, Outputs& outputs,
           std::optional<Time>& wake)
      : fleet_(fleet),
        node_(node),
        record_(node.record),
        policy_(*node.policy),
        now_(outputs.now()),
        log_(log),
        out_(outputs),
        health_record_(health),
        wake_(wake) {}

 protected:
  [[nodiscard]] const NodeName& name() const { return record_.name; }
  [[nodiscard]] const Settings& settings() const { return fleet_.settings; }
  [[nodiscard]] const Catalog& catalog() const { return *fleet_.catalog; }
  [[nodiscard]] const HealthRecord& health() const { return health_record_.get(); }
  // What the scheduler last showed.
  [[nodiscard]] const NodeStatus& status() const { return node_.status(); }
  // The node's current boot.
  [[nodiscard]] const std::string& boot() const { return record_.log.boot; }

  [[nodiscard]] bool has_incident() const { return record_.incident.has_value(); }
  // Both throw std::logic_error if there is none.
  [[nodiscard]] const NodeIncident& incident() const { return *record_.incident; }
  [[nodiscard]] const Repair& open_repair() const;
  // Whether the node has an incident, in one of these phases.
  template <class... Phases>
  [[nodiscard]] bool in() const {
    return has_incident() && incident().in<Phases...>();
  }
  [[nodiscard]] bool before_acting() const { return has_incident() && incident().before_acting(); }

  // In the mode observe no incident opens, and so nothing is ever done to a node that has none.
  [[nodiscard]] bool may_open_incident() const { return !policy_.observes(); }
  [[nodiscard]] std::optional<Blocker> blocked(Intent intent) const { return blocker(intent, fleet_, node_, now_); }
  [[nodiscard]] bool is_muted(std::string_view signature) const {
    return fleet_.holds.mute_of(signature, now_) != nullptr;
  }
  // The diagnosis of an incident that no signal opens.
  [[nodiscard]] Diagnosis fault_named(std::string_view signature, std::string summary) const;

  // The only write to a node without an incident ends a reservation of gpumend's own, and that is always allowed.
  [[nodiscard]] Access access() const {
    return only_observes(node_) && has_incident() ? Access::read_only : Access::read_write;
  }
  void request(Effect effect) { out_.request(std::move(effect), access()); }
  // Asks for another step of this node no later than this.
  void wake_by(Time time) { wake_ = std::min(time, wake_.value_or(time)); }

  const Fleet& fleet_;
  const Node& node_;
  const NodeRecord& record_;
  const Policy& policy_;
  Time now_;
  NodeLog& log_;
  Outputs& out_;

 private:
  const NodeHealth& health_record_;
  std::optional<Time>& wake_;
};

}  // namespace gpumend
