#pragma once

#include <cstdint>

#include "base/named.h"
#include "base/result.h"

namespace gpumend {

// From the lightest to the heaviest.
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
constexpr auto names_of(Action) {
  return words("none", "watch", "validate", "restart-service", "gpu-reset", "port-reset", "port-disable", "reboot",
               "power-cycle", "reprovision", "migrate", "ticket");
}

constexpr bool takes_node_out(Action action) { return action > Action::watch; }

// Needs authority, an idle node and an executor.
constexpr bool disruptive(Action action) { return action > Action::validate && action < Action::ticket; }

// Is done to a link between two switches, and never to a node.
constexpr bool on_a_port(Action action) { return action == Action::port_reset || action == Action::port_disable; }

// Is confirmed by a new boot id, not by its executor's word.
constexpr bool restarts_node(Action action) { return action >= Action::reboot && action < Action::ticket; }

constexpr bool loses_data(Action action) { return action == Action::reprovision || action == Action::migrate; }

enum class ActionOutcome : std::uint8_t {
  done,        // the executor says that it did it
  failed,      // it ran and did not say so; the node may have been restarted all the same
  not_issued,  // certainly nothing was done
};
constexpr auto names_of(ActionOutcome) { return words("done", "failed", "not-issued"); }

// How an action went. The outer error is from before anything was disturbed.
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
