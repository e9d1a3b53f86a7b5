#pragma once

#include "drivers/driver.h"
#include "platform/secret.h"

namespace gpumend {

struct IpmiOptions {
  std::string ipmitool = "ipmitool";
  std::string user;
  SecretSource password;
  std::optional<std::uint64_t> cipher;  // the suite; without one ipmitool asks the BMC, which can take 10 s a call
  bool efi = true;  // setting the boot device sets the kind of boot too, and the BMC cannot say which is in use
};

// IPMI 2.0 over the LAN, through ipmitool.
[[nodiscard]] BmcConnector ipmi_connector(IpmiOptions options);

[[nodiscard]] std::unique_ptr<Driver> make_ipmi_driver();

}  // namespace gpumend
