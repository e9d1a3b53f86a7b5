#include "base/text.h"
#include "drivers/bmc/bmc.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

// By default that is a minute, for which OpenStack Ironic retries too.
constexpr int timeouts_while_busy = 2;
constexpr int tries_to_turn_on = 3;

// It waits before its first look, since it follows a command.
bool comes_to(Bmc& bmc, PowerState wanted, Duration within, CallLimits limits) {
  limits.retry_until = steady_clock();  // the next look is the retry
  for (const Instant end = steady_clock() + within; limits.wait_to_poll(end);) {
    if (bmc.power(limits).value_or(PowerState::changing) == wanted) return true;
  }
  return false;
}

Bmc::Sent repeat_while_busy(const CallLimits& limits, const std::function<Bmc::Sent()>& write) {
  for (;;) {
    Bmc::Sent sent = write();
    if (!sent.busy_for || !limits.wait_to_retry(*sent.busy_for)) return sent;
  }
}

struct Issued {
  Bmc::Sent sent;  // of the power command
  bool boot_may_be_set = false;
};

// Each try sets the network boot afresh, because an IPMI BMC forgets it after a minute.
Issued issue(Bmc& bmc, PowerCommand command, bool from_network, const CallLimits& limits) {
  bool boot_may_be_set = false;
  Bmc::Sent sent = repeat_while_busy(limits, [&]() -> Bmc::Sent {
    if (from_network) {
      const Bmc::Sent boot = bmc.set_network_boot(limits);
      boot_may_be_set = boot_may_be_set || boot.outcome != ActionOutcome::not_issued;
      if (boot.outcome != ActionOutcome::done) return {ActionOutcome::not_issued, boot.detail, boot.busy_for};
    }
    return bmc.send(command, limits);
  });
  return {std::move(sent), boot_may_be_set};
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

CallLimits PowerExecutor::new_limits(const std::stop_token& stop) const {
  const Instant retry_until = steady_clock() + timeouts_while_busy * options_.timeout;
  return {retry_until + options_.timeout, retry_until, options_.timeout, options_.poll, stop};
}

event::Acted PowerExecutor::perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                    const std::stop_token& stop) const {
  CallLimits limits = new_limits(stop);
  limits.deadline = steady_clock() + time_left;
  // A command that is taken later would leave the machine too little time to boot, and the ladder would climb.
  limits.retry_until = std::min(limits.retry_until, steady_clock() + time_left / 2);
  limits.last_check = last_check;

  const auto refuse = [&](const std::string& why) {
    return event::Acted{act.node, act.repair, ActionOutcome::not_issued, why};
  };
  const auto connected = options_.connect(act.host, limits);
  if (!connected) return refuse(connected.error().message);
  Bmc& bmc = **connected;
  const auto command = bmc.power(limits).and_then([&](PowerState state) {
    return bmc.commands(limits).and_then([&](const auto& offered) { return command_for(act.action, state, offered); });
  });
  if (!command) return refuse(command.error().message);

  auto [sent, boot_may_be_set] = issue(bmc, *command, act.action == Action::reprovision, limits);
  if (sent.outcome != ActionOutcome::not_issued) sent = finish_restart(bmc, *command, std::move(sent), limits);
  // Cancel the network boot. Otherwise the next restart would wipe the node without anyone's consent.
  if (boot_may_be_set && sent.outcome != ActionOutcome::done && !clear_network_boot(bmc, {}))
    sent = {ActionOutcome::failed, sent.detail + "; its next start may still be set to boot from the network"};
  return {act.node, act.repair, sent.outcome, sent.detail};
}

Bmc::Sent PowerExecutor::finish_restart(Bmc& bmc, PowerCommand command, Bmc::Sent sent,
                                        const CallLimits& limits) const {
  if (command == PowerCommand::restart) return sent;
  const Duration patience = limits.request_timeout();
  if (command == PowerCommand::cycle) {
    // The moment that it is off can be too short to see.
    comes_to(bmc, PowerState::off, patience, limits);
    if (comes_to(bmc, PowerState::on, patience, limits)) return sent;
    return {ActionOutcome::failed, "the power did not come back within " + format_duration(patience)};
  }
  if (command == PowerCommand::on) {
    if (comes_to(bmc, PowerState::on, options_.timeout, new_limits())) return {ActionOutcome::done, ""};
  } else {
    // Once it is off, even the controller's own shutdown waits for it to be on again.
    const bool forced = command == PowerCommand::off;
    const Duration half_of_the_rest = std::chrono::floor<Duration>(limits.deadline - steady_clock()) / 2;
    if (!comes_to(bmc, PowerState::off, forced ? patience : half_of_the_rest, forced ? new_limits() : limits))
      return {ActionOutcome::failed,
              sent.detail.empty() ? "the power had not gone off in time, and may since have" : sent.detail};
    sleep_for(forced ? options_.off_for : Duration{}, limits.stop);
  }
  return turn_on(bmc, false);
}

// To turn on a machine that is on does nothing, so this command alone is repeated when it may have run.
Bmc::Sent PowerExecutor::turn_on(Bmc& bmc, bool from_network) const {
  std::string problem;
  for (int tries = 0; tries < tries_to_turn_on; ++tries) {
    const Bmc::Sent sent = issue(bmc, PowerCommand::on, from_network, new_limits()).sent;
    const bool refused = sent.outcome == ActionOutcome::not_issued;
    if (comes_to(bmc, PowerState::on, refused ? options_.poll : options_.timeout, new_limits()))
      return {ActionOutcome::done, ""};
    problem = sent.detail.empty() ? "the power did not come on" : sent.detail;
    if (sent.busy_for) break;  // it has had its time
    // The machine may have started unseen, and a network boot that is set now would be left for its next start.
    from_network = from_network && refused;
  }
  return {ActionOutcome::failed, problem};
}

Result<> PowerExecutor::clear_network_boot(Bmc& bmc, const std::stop_token& stop) const {
  const CallLimits limits = new_limits(stop);
  return repeat_while_busy(limits, [&] { return bmc.clear_network_boot(limits); }).result();
}

Result<bool> PowerExecutor::power_on(const effect::Act& act, const std::stop_token& stop) const {
  const CallLimits limits = new_limits(stop);
  const auto bmc = options_.connect(act.host, limits);
  if (!bmc) return failure(bmc);
  const auto state = (*bmc)->power(limits);
  if (!state) return failure(state);
  if (*state != PowerState::off) return false;
  // A reprovision that was cut short must still boot from the network.
  return turn_on(**bmc, act.action == Action::reprovision).result().map([] { return true; });
}

Result<> PowerExecutor::undo(const effect::Act& act, const std::stop_token& stop) const {
  return options_.connect(act.host, new_limits(stop)).and_then([&](const auto& bmc) {
    return clear_network_boot(*bmc, stop);
  });
}

Result<> PowerExecutor::locate(const effect::Locate& locate, const std::stop_token& stop) const {
  return options_.connect(locate.host, new_limits(stop)).and_then([&](const auto& bmc) {
    return bmc->locate(locate.on, new_limits(stop));
  });
}

Result<std::string> PowerExecutor::event_log(const HostAccess& host, const std::stop_token& stop) const {
  return options_.connect(host, new_limits(stop)).and_then([&](const auto& bmc) {
    CallLimits limits = new_limits(stop);
    // A repair waits for this, and one broken log must leave time for the others.
    limits.retry_until = steady_clock() + options_.timeout;
    return bmc->event_log(limits);
  });
}

Result<std::string> PowerExecutor::doctor_check(const HostAccess& host, const std::vector<Action>& actions) const {
  const auto bmc = options_.connect(host, new_limits());
  if (!bmc) return failure(bmc);
  const auto state = (*bmc)->power(new_limits());
  if (!state) return failure(state);
  const auto offered = (*bmc)->commands(new_limits());
  if (!offered) return failure(offered);
  for (const Action action : actions) {
    Result<> possible = command_for(action, PowerState::on, *offered).map(discard);
    if (possible && action == Action::reprovision) possible = (*bmc)->check_network_boot(new_limits());
    if (!possible) return fail("it cannot {}: {}", action, possible.error().message);
  }
  return fmt::format("the power is {}; it is cycled by {}", *state,
                     offered->contains(PowerCommand::cycle) ? "one command" : "off and on");
}

}  // namespace gpumend
