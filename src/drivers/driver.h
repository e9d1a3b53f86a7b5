#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "drivers/commit_listener.h"
#include "drivers/config_context.h"
#include "drivers/drivers.h"

namespace gpumend {

// Where a driver's name may stand in the configuration, and which keys go with it. Any other key is refused before the
// driver is called.
struct DriverOffer {
  using Keys = std::vector<std::string_view>;

  // Of a top-level section with the driver's name, which its actions then need. Empty if it has no section.
  Keys section_keys;
  // Of `scheduler: {kind: NAME}`, with "kind" among them. Empty if it is not a scheduler.
  Keys scheduler_keys;
  // Of `fabric.sweep`, besides those that every scheduler takes. Empty if it runs no sweeps.
  Keys sweep_keys;

  // What it can do as `actions: {ACTION: {via: NAME}}`, and its keys there besides "via" and "timeout".
  std::vector<Action> actions;
  Keys action_keys;
  // What a node must have for those actions. Without it they are tried on any node.
  std::optional<ExecutorKind> works_through;
};

// A physical machine, for `gpumend doctor`.
struct HostToCheck {
  HostAccess access;
  std::vector<NodeName> guests;  // the nodes that are virtual machines on it
  bool spare = false;
};

// Connects gpumend to one outside system, and decides nothing. Each reading of the configuration makes a new Driver
// from every row in registry.cpp. A driver overrides only the methods for what it offers. The `read_` methods refuse
// a wrong value with yaml::Value::reject, and must not contact the outside system.
class Driver {
 public:
  using HostCheck = std::function<Result<std::string>()>;

  virtual ~Driver() = default;

  [[nodiscard]] virtual DriverOffer offer() const = 0;

  // These are called in this order, for whichever parts of the configuration name the driver.
  virtual void read_section(const yaml::Value&, ConfigContext&, Drivers&) {}
  // It sets `drivers.scheduler`, and what Drivers says about the scheduler's abilities.
  virtual void read_scheduler(const yaml::Value&, ConfigContext&, Drivers&) {}
  // It returns null for an action that the node's agent carries out.
  [[nodiscard]] virtual std::shared_ptr<const Executor> read_action(Action, const yaml::Value&, ConfigContext&) {
    return nullptr;
  }

  // These two are called only on the scheduler's driver. By default they refuse what it does not support.
  // A detector's `labels` and `conditions` say how it asks for repairs through the scheduler's record of a node.
  virtual void read_detector(const std::string& name, const yaml::Value& detector);
  [[nodiscard]] virtual std::shared_ptr<const Sweeper> read_sweeper(const yaml::Value& sweep, Duration timeout,
                                                                    ConfigContext& context);

  // The rest is called after the reading, and only on a driver that the configuration names.
  [[nodiscard]] virtual std::unique_ptr<CommitListener> start_listener(const ListenerContext&) const { return nullptr; }
  [[nodiscard]] virtual std::vector<DoctorCheck> doctor_checks() const { return {}; }
  // Returns a check to run on another thread, or an empty function if the driver has nothing to do with this host.
  [[nodiscard]] virtual HostCheck doctor_check_of(const HostToCheck&) const { return {}; }
};

// The detector of this name asks for repairs through labels unless it is told not to.
inline constexpr std::string_view label_detector = "label";
[[nodiscard]] bool uses_labels(const std::string& name, const yaml::Value& detector);

}  // namespace gpumend
