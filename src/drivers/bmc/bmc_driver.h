#pragma once

#include "drivers/driver.h"

namespace gpumend {

// What the drivers of all kinds of BMC share: their actions, their doctor check, and the keys `address`, `timeout`,
// `off_for` and `poll`. A subclass reads how to connect.
class BmcDriver : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const final;
  void read_section(const yaml::Value& section, ConfigContext& context, Drivers& drivers) final;
  [[nodiscard]] std::shared_ptr<const Executor> read_action(Action action, const yaml::Value&, ConfigContext&) final;
  [[nodiscard]] HostCheck doctor_check_of(const HostToCheck& host) const final;

 private:
  // The keys of its section besides the shared ones, `user` and `password`.
  [[nodiscard]] virtual DriverOffer::Keys own_keys() const = 0;
  [[nodiscard]] virtual BmcConnector read_connector(const yaml::Value& section, ConfigContext& context) const = 0;

  std::shared_ptr<const PowerExecutor> executor_;
  std::vector<Action> actions_in_use_;
};

}  // namespace gpumend
