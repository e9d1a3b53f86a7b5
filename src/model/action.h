#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/named.h"
#include "base/result.h"
#include "base/time.h"

namespace gpumend {

// The order is the actions' weight, from the lightest to the heaviest, and means nothing else. Every other property of
// an action is in `action_table`.
enum class Action : std::uint8_t {
  none,
  watch,
  validate,
  restart_service,
  gpu_reset,
  port_reset,
  port_disable,
  reboot,
  power_cycle,
  reprovision,
  migrate,
  ticket,
};

// What an action disturbs. A host is the physical machine, with every virtual machine on it.
enum class ActionTarget : std::uint8_t { nothing, service, gpu, port, node, host };

// How gpumend learns that an action has been carried out.
enum class Confirmation : std::uint8_t {
  not_needed,  // gpumend does it itself
  executor,    // its executor reports that it is done
  new_boot,    // the node comes back with a new boot id
  technician,  // a person finishes the ticket
};

enum class LocalData : bool { kept, lost };

// Whether the node can have other hardware afterwards. Only such an action cures a broken part.
enum class Hardware : bool { same, replaced };

struct ActionTraits {
  Action action = Action::none;
  std::string_view name;  // in configuration, JSON, the store and messages
  ActionTarget target = ActionTarget::nothing;
  Confirmation confirmation = Confirmation::not_needed;
  LocalData local_data = LocalData::kept;
  Hardware hardware = Hardware::same;
  Duration default_timeout{};  // of its executor
  // Completes "Take the node out of service, then ..." in a report. It is empty if the advice depends on the fault.
  std::string_view by_hand;
};

// One row for each action, in the order of the enum.
inline constexpr auto action_table = [] {
  using enum ActionTarget;
  using enum Confirmation;
  using enum LocalData;
  using enum Hardware;
  return std::to_array<ActionTraits>({
      {Action::none, "none", nothing, not_needed, kept, same},
      {Action::watch, "watch", nothing, not_needed, kept, same},
      {Action::validate, "validate", node, not_needed, kept, same},
      {Action::restart_service, "restart-service", service, executor, kept, same, 5min},
      {Action::gpu_reset, "gpu-reset", gpu, executor, kept, same, 5min},
      {Action::port_reset, "port-reset", port, executor, kept, same, 2min},
      {Action::port_disable, "port-disable", port, executor, kept, same, 2min},
      {Action::reboot, "reboot", node, new_boot, kept, same, 20min,
       "reboot it with 'systemctl reboot'. That ends its jobs; local data is kept."},
      {Action::power_cycle, "power-cycle", host, new_boot, kept, same, 20min,
       "run 'ipmitool chassis power cycle', or stop and start the VM. That ends its jobs, and loses writes that are "
       "not yet on disk."},
      {Action::reprovision, "reprovision", node, new_boot, lost, same, 1h,
       "install it afresh. Its local data is lost."},
      {Action::migrate, "migrate", node, new_boot, lost, replaced, 1h,
       "move it to a spare host. Its local data is lost."},
      {Action::ticket, "ticket", host, technician, kept, replaced, 0s,
       "have a technician or your provider look at it. No reset or reboot helps, and it stays out until then."},
  });
}();

static_assert(action_table.back().action == Action::ticket, "every ladder ends in a ticket, so it is the heaviest");
static_assert(
    [] {
      std::size_t weight = 0;
      return std::ranges::all_of(
          action_table, [&](const ActionTraits& row) { return static_cast<std::size_t>(row.action) == weight++; });
    }(),
    "action_table must have one row for each Action, in the order of the enum");

inline constexpr auto action_names = [] {
  std::array<std::string_view, action_table.size()> names;
  std::ranges::transform(action_table, names.begin(), &ActionTraits::name);
  return names;
}();
constexpr auto names_of(Action) { return action_names; }

constexpr const ActionTraits& traits_of(Action action) { return action_table.at(static_cast<std::size_t>(action)); }

constexpr bool takes_node_out(Action action) { return traits_of(action).target != ActionTarget::nothing; }

// Such an action is done to a link between two switches, and never to a node.
constexpr bool on_a_port(Action action) { return traits_of(action).target == ActionTarget::port; }

constexpr bool restarts_node(Action action) { return traits_of(action).confirmation == Confirmation::new_boot; }

// A disruptive action needs authority, an idle node and an executor.
constexpr bool disruptive(Action action) {
  return restarts_node(action) || traits_of(action).confirmation == Confirmation::executor;
}

constexpr bool loses_data(Action action) { return traits_of(action).local_data == LocalData::lost; }

constexpr bool replaces_hardware(Action action) { return traits_of(action).hardware == Hardware::replaced; }

// What an action's executor works through. A node that lacks it skips the rung.
enum class ExecutorKind : std::uint8_t { agent, bmc, hypervisor };

enum class ActionOutcome : std::uint8_t {
  done,        // the executor reports success
  failed,      // it ran and did not report success; the node may have been restarted all the same
  not_issued,  // it is certain that nothing was done
};
constexpr auto names_of(ActionOutcome) { return words("done", "failed", "not-issued"); }

// How an action went. An outer error means that it failed before it disturbed anything, and an inner one afterwards.
using Ending = Result<Result<>>;

[[nodiscard]] inline ActionOutcome outcome_of(const Ending& ending) {
  if (!ending) return ActionOutcome::not_issued;
  return *ending ? ActionOutcome::done : ActionOutcome::failed;
}

[[nodiscard]] inline std::string problem_of(const Ending& ending) {
  if (!ending) return ending.error().message;
  return *ending ? "" : ending->error().message;
}

}  // namespace gpumend
