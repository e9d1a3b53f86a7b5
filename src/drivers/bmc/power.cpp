#include "base/text.h"
#include "drivers/bmc/bmc.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr Duration between_power_checks = 300ms;
constexpr int tries_to_turn_on = 3;

bool comes_to(Bmc& bmc, PowerState wanted, Duration within, const std::stop_token& stop) {
  for (const Instant end = steady_clock() + within;;) {
    if (bmc.power(stop).value_or(PowerState::changing) == wanted) return true;
    if (steady_clock() >= end || !sleep_for(between_power_checks, stop)) return false;
  }
}

// A reboot lets the system shut down, and never forces it: that is the next rung.
Result<PowerCommand> command_for(Action action, PowerState state, const std::set<PowerCommand>& offered) {
  using enum PowerCommand;
  const auto [whole, half] = action == Action::reboot ? std::pair(restart, shut_down) : std::pair(cycle, off);
  if (state == PowerState::off && offered.contains(on)) return on;
  if (offered.contains(whole)) return whole;
  if (offered.contains(half) && offered.contains(on)) return half;
  return fail("its BMC offers neither {}, nor {} and on", whole, half);
}

}  // namespace

event::Acted PowerExecutor::perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                    const std::stop_token& stop) const {
  const Instant deadline = steady_clock() + time_left;
  const auto refuse = [&](const std::string& why) {
    return event::Acted{act.node, act.repair, ActionOutcome::not_issued, why};
  };
  const auto connected = options_.connect(act.host, stop);
  if (!connected) return refuse(connected.error().message);
  Bmc& bmc = **connected;
  const auto command = bmc.power(stop).and_then([&](PowerState state) {
    return bmc.commands(stop).and_then([&](const auto& offered) { return command_for(act.action, state, offered); });
  });
  if (!command) return refuse(command.error().message);
  if (const auto checked = last_check(); !checked) return refuse(checked.error().message);

  const bool wipes = act.action == Action::reprovision;
  const Result<> ready = wipes ? bmc.boot_from_network(true, stop) : Result<>();
  Bmc::Sent sent{ActionOutcome::not_issued, ready ? "its BMC answered too slowly" : ready.error().message};
  if (ready && steady_clock() < deadline && !stop.stop_requested())
    sent = restart(bmc, *command, std::chrono::floor<Duration>(deadline - steady_clock()), stop);
  // Cancel the network boot. Otherwise the next restart would wipe the node without anyone's consent.
  if (wipes && sent.outcome != ActionOutcome::done && !bmc.boot_from_network(false, {}) && ready)
    sent = {ActionOutcome::failed, sent.detail + "; its next start is still set to boot from the network"};
  return {act.node, act.repair, sent.outcome, sent.detail};
}

Bmc::Sent PowerExecutor::restart(Bmc& bmc, PowerCommand command, Duration time_left,
                                 const std::stop_token& stop) const {
  if (command == PowerCommand::on) return turn_on(bmc);
  Bmc::Sent sent = bmc.send(command);
  if (sent.outcome == ActionOutcome::not_issued || command == PowerCommand::restart) return sent;

  const Duration patience = std::min(time_left, options_.timeout);
  if (command == PowerCommand::cycle) {
    // The moment that it is off can be too short to see.
    comes_to(bmc, PowerState::off, patience, stop);
    if (comes_to(bmc, PowerState::on, patience, stop)) return sent;
    return {ActionOutcome::failed, "the power did not come back within " + format_duration(patience)};
  }
  // Once it is off, even the controller's own shutdown waits for it to be on again.
  const bool forced = command == PowerCommand::off;
  if (!comes_to(bmc, PowerState::off, forced ? patience : time_left / 2, forced ? std::stop_token() : stop))
    return {ActionOutcome::failed,
            sent.detail.empty() ? "the power had not gone off in time, and may since have" : sent.detail};
  sleep_for(forced ? options_.off_for : Duration{}, stop);
  sent = turn_on(bmc);
  return {sent.outcome == ActionOutcome::done ? ActionOutcome::done : ActionOutcome::failed, sent.detail};
}

Bmc::Sent PowerExecutor::turn_on(Bmc& bmc) const {
  Bmc::Sent worst{ActionOutcome::not_issued, ""};
  for (int tries = 0; tries < tries_to_turn_on; ++tries) {
    const Bmc::Sent sent = bmc.send(PowerCommand::on);
    const bool refused = sent.outcome == ActionOutcome::not_issued;
    if (comes_to(bmc, PowerState::on, refused ? 1s : options_.timeout, {})) return {ActionOutcome::done, ""};
    worst = {refused ? worst.outcome : ActionOutcome::failed,
             sent.detail.empty() ? "the power did not come on" : sent.detail};
  }
  return worst;
}

Result<bool> PowerExecutor::power_on(const effect::Act& act, const std::stop_token& stop) const {
  const auto bmc = options_.connect(act.host, stop);
  if (!bmc) return failure(bmc);
  const auto state = (*bmc)->power(stop);
  if (!state) return failure(state);
  if (*state != PowerState::off) return false;
  // A new boot is taken to confirm the action, so it must be from the network.
  if (act.action == Action::reprovision) {
    if (const auto set = (*bmc)->boot_from_network(true, stop); !set) return failure(set);
  }
  const Bmc::Sent sent = turn_on(**bmc);
  if (sent.outcome != ActionOutcome::done) return fail("{}", sent.detail);
  return true;
}

Result<> PowerExecutor::undo(const effect::Act& act, const std::stop_token& stop) const {
  return options_.connect(act.host, stop).and_then([&](const auto& bmc) {
    return bmc->boot_from_network(false, stop);
  });
}

Result<> PowerExecutor::locate(const effect::Locate& locate, const std::stop_token& stop) const {
  return options_.connect(locate.host, stop).and_then([&](const auto& bmc) { return bmc->locate(locate.on, stop); });
}

Result<std::string> PowerExecutor::event_log(const HostAccess& host, const std::stop_token& stop) const {
  return options_.connect(host, stop).and_then([&](const auto& bmc) { return bmc->event_log(stop); });
}

Result<std::string> PowerExecutor::doctor_check(const HostAccess& host, const std::vector<Action>& actions) const {
  const auto bmc = options_.connect(host, {});
  if (!bmc) return failure(bmc);
  const auto state = (*bmc)->power({});
  if (!state) return failure(state);
  const auto offered = (*bmc)->commands({});
  if (!offered) return failure(offered);
  for (const Action action : actions) {
    if (const auto command = command_for(action, PowerState::on, *offered); !command)
      return fail("it cannot {}: {}", action, command.error().message);
  }
  return fmt::format("the power is {}; it is cycled by {}", *state,
                     offered->contains(PowerCommand::cycle) ? "one command" : "off and on");
}

}  // namespace gpumend
