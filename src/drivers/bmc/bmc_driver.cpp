#include "drivers/bmc/bmc_driver.h"

namespace gpumend {

DriverOffer BmcDriver::offer() const {
  DriverOffer offer{.section_keys = {"address", "user", "password", "timeout", "off_for", "poll"},
                    .actions = {Action::reboot, Action::power_cycle, Action::reprovision},
                    .works_through = ExecutorKind::bmc};
  std::ranges::copy(own_keys(), std::back_inserter(offer.section_keys));
  return offer;
}

void BmcDriver::read_section(const yaml::Value& section, ConfigContext& context, Drivers& drivers) {
  std::string address = drivers.bmc_address.value_or("");
  if (const auto each = section.find("address")) {
    if (!contains(each->text(), host_mark) || !is_address(with_host(each->text(), "n1")))
      each->reject("expected a name with {host} in it, such as \"{host}-bmc\"");
    if (!address.empty() && address != each->text()) each->reject("it differs from redfish.address");
    address = each->text();
  }
  drivers.bmc_address = address;

  PowerExecutor::Options options;
  if (const auto each = section.find("timeout")) options.timeout = each->positive_duration();
  if (const auto each = section.find("off_for")) options.off_for = each->duration();
  if (const auto each = section.find("poll")) options.poll = each->positive_duration();
  options.connect = read_connector(section, context);
  executor_ = std::make_shared<PowerExecutor>(std::move(options));
  if (!drivers.bmc) drivers.bmc = executor_;
}

std::shared_ptr<const Executor> BmcDriver::read_action(Action action, const yaml::Value&, ConfigContext&) {
  actions_in_use_.insert(std::ranges::upper_bound(actions_in_use_, action), action);
  return executor_;
}

Driver::HostCheck BmcDriver::doctor_check_of(const HostToCheck& host) const {
  return [executor = executor_, actions = actions_in_use_, access = host.access]() -> Result<std::string> {
    if (access.bmc.empty()) return fail("the inventory gives it no BMC");
    return executor->doctor_check(access, actions);
  };
}

}  // namespace gpumend
