#pragma once

#include <map>
#include <memory>

#include "drivers/bmc/bmc.h"
#include "drivers/executor.h"
#include "drivers/fabric/fabric.h"
#include "drivers/scheduler.h"
#include "model/request.h"

namespace gpumend {

class Driver;

// The `scheduler.kind` of a site that has no scheduler.
inline constexpr std::string_view no_scheduler = "none";

// Everything that the configured drivers provide. A copy shares them, and can be used on any thread.
struct Drivers {
  struct NamedDriver {
    std::string_view name;
    std::shared_ptr<const Driver> driver;
  };
  struct ConfiguredAction {
    Duration timeout{};
    std::optional<ExecutorKind> works_through;
    std::shared_ptr<const Executor> executor;  // null if the node's agent carries it out
  };
  // A job that the scheduler runs to validate a node.
  struct TestJob {
    Duration timeout{};
    std::function<event::Tested(const effect::RunTestJob&, const std::stop_token&)> run;
  };

  std::vector<NamedDriver> in_use;  // in the registry's order

  std::string_view scheduler_kind = no_scheduler;
  std::shared_ptr<const Scheduler> scheduler;
  Duration scheduler_timeout = 30s;
  bool lists_nodes = false;       // Scheduler::nodes works
  bool lists_partitions = false;  // and gives each node's partitions
  bool reports_places = false;    // a listener calls ListenerContext::report_places
  std::optional<TestJob> test_job;
  std::map<std::string, DetectorTrust> built_in_detectors;  // the configuration's `detectors` can override them

  std::map<Action, ConfiguredAction> actions;
  std::shared_ptr<const PowerExecutor> bmc;  // reads event logs and lights locators
  // The address of a BMC that the inventory does not name, with {host} in it. It is set, even if to an empty string,
  // whenever there is a BMC driver.
  std::optional<std::string> bmc_address;

  std::shared_ptr<const Surveyor> surveyor = std::make_shared<Surveyor>();
  std::shared_ptr<const Sweeper> sweeper;
  std::map<Action, std::shared_ptr<const PortExecutor>> port_executors;

  // Null if the controller has no way to carry it out.
  [[nodiscard]] const Executor* executor_of(Action action) const {
    const auto found = actions.find(action);
    return found == actions.end() ? nullptr : found->second.executor.get();
  }
};

}  // namespace gpumend
