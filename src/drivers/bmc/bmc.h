#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "drivers/bmc/call_limits.h"
#include "drivers/executor.h"

namespace gpumend {

enum class PowerCommand : std::uint8_t { on, off, shut_down, restart, cycle };
constexpr auto names_of(PowerCommand) { return words("on", "off", "shut-down", "restart", "cycle"); }

enum class PowerState : std::uint8_t { off, on, changing };
constexpr auto names_of(PowerState) { return words("off", "on", "changing"); }

// A connection to one machine's BMC. It is for one thread. It repeats a read while the BMC is busy. Whether to repeat a
// write is its caller's decision.
class Bmc {
 public:
  // How a write went.
  struct Sent {
    ActionOutcome outcome = ActionOutcome::failed;
    std::string detail;
    // Set if the BMC said that it is busy and did not run the write. It is zero unless the BMC named a wait.
    std::optional<Duration> busy_for;

    [[nodiscard]] Result<> result() const { return outcome == ActionOutcome::done ? Result<>() : fail("{}", detail); }
  };

  virtual ~Bmc() = default;

  [[nodiscard]] virtual Result<PowerState> power(const CallLimits& limits) = 0;
  [[nodiscard]] virtual Result<std::set<PowerCommand>> commands(const CallLimits& limits) = 0;
  // Sends one of `commands`. The power changes some seconds later.
  [[nodiscard]] virtual Sent send(PowerCommand command, const CallLimits& limits) = 0;

  // Fails if reading alone shows that `set_network_boot` cannot work.
  [[nodiscard]] virtual Result<> check_network_boot(const CallLimits& limits) = 0;
  // Makes only the next start boot from the network. It is done once the BMC reads that back.
  [[nodiscard]] virtual Sent set_network_boot(const CallLimits& limits) = 0;
  // It is done once the BMC reads back no network boot.
  [[nodiscard]] virtual Sent clear_network_boot(const CallLimits& limits) = 0;

  [[nodiscard]] virtual Result<> locate(bool on, const CallLimits& limits) = 0;
  [[nodiscard]] virtual Result<std::string> event_log(const CallLimits& limits) = 0;
};

using BmcConnector = std::function<Result<std::unique_ptr<Bmc>>(const HostAccess&, const CallLimits&)>;

// `reboot`, `power-cycle` and `reprovision`, through any kind of BMC.
class PowerExecutor final : public Executor {
 public:
  struct Options {
    BmcConnector connect;
    Duration timeout = 30s;  // of each request, and for the power to change after a command
    Duration off_for = 10s;  // how long it stays off when gpumend cycles it with two commands
    Duration poll = 5s;      // what OpenStack Ironic leaves between commands, since some BMCs crash under more
  };
  explicit PowerExecutor(Options options) : options_(std::move(options)) {}

  [[nodiscard]] event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                     const std::stop_token& stop) const override;
  [[nodiscard]] Result<bool> power_on(const effect::Act& act, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> undo(const effect::Act& act, const std::stop_token& stop) const override;

  [[nodiscard]] Result<> locate(const effect::Locate& locate, const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> event_log(const HostAccess& host, const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> doctor_check(const HostAccess& host, const std::vector<Action>& actions) const;

 private:
  // For a call that starts now, and that no action's deadline bounds.
  [[nodiscard]] CallLimits new_limits(const std::stop_token& stop = {}) const;
  // Sees a restart through, after its first command may have been taken.
  [[nodiscard]] Bmc::Sent finish_restart(Bmc& bmc, PowerCommand command, Bmc::Sent sent,
                                         const CallLimits& limits) const;
  [[nodiscard]] Bmc::Sent turn_on(Bmc& bmc, bool from_network) const;
  [[nodiscard]] Result<> clear_network_boot(Bmc& bmc, const std::stop_token& stop) const;

  Options options_;
};

}  // namespace gpumend
