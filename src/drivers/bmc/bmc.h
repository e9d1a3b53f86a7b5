#pragma once

#include <functional>
#include <memory>
#include <set>

#include "drivers/executor.h"

namespace gpumend {

enum class PowerCommand : std::uint8_t { on, off, shut_down, restart, cycle };
constexpr auto names_of(PowerCommand) { return words("on", "off", "shut-down", "restart", "cycle"); }

enum class PowerState : std::uint8_t { off, on, changing };
constexpr auto names_of(PowerState) { return words("off", "on", "changing"); }

// A connection to one machine's BMC. It is for one thread.
class Bmc {
 public:
  struct Sent {
    ActionOutcome outcome = ActionOutcome::failed;
    std::string detail;
  };

  virtual ~Bmc() = default;

  [[nodiscard]] virtual Result<PowerState> power(const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Result<std::set<PowerCommand>> commands(const std::stop_token& stop) = 0;
  // Sends one of `commands`. The power changes some seconds later.
  [[nodiscard]] virtual Sent send(PowerCommand command) = 0;
  // Makes only the next start boot from the network, or with `once` false cancels that.
  [[nodiscard]] virtual Result<> boot_from_network(bool once, const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Result<> locate(bool on, const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Result<std::string> event_log(const std::stop_token& stop) = 0;
};

using BmcConnector = std::function<Result<std::unique_ptr<Bmc>>(const HostAccess&, const std::stop_token&)>;

// `reboot`, `power-cycle` and `reprovision`, through any kind of BMC.
class PowerExecutor final : public Executor {
 public:
  struct Options {
    BmcConnector connect;
    Duration timeout = 30s;  // for the power to change after a command
    Duration off_for = 10s;  // how long it stays off when gpumend cycles it with two commands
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
  [[nodiscard]] Bmc::Sent restart(Bmc& bmc, PowerCommand command, Duration time_left,
                                  const std::stop_token& stop) const;
  [[nodiscard]] Bmc::Sent turn_on(Bmc& bmc) const;

  Options options_;
};

}  // namespace gpumend
