#include "drivers/bmc/bmc_driver.h"
#include "drivers/ipmi/ipmi.h"

namespace gpumend {
namespace {

class IpmiDriver final : public BmcDriver {
  [[nodiscard]] DriverOffer::Keys own_keys() const override { return {"cipher", "efi", "ipmitool"}; }

  [[nodiscard]] BmcConnector read_connector(const yaml::Value& section, ConfigContext& context) const override {
    const auto program = section.find("ipmitool");
    IpmiOptions options{.ipmitool = context.add_program(program ? program->text() : "ipmitool"),
                        .user = section.at("user").text(),
                        .password = context.read_secret_source(section.at("password"))};
    if (const auto each = section.find("cipher")) {
      options.cipher = each->number();
      if (each->number() == 0 || each->number() > 17) each->reject("must be from 1 to 17; most BMCs take 17 or 3");
    }
    if (const auto each = section.find("efi")) options.efi = each->boolean();
    return ipmi_connector(std::move(options));
  }
};

}  // namespace

std::unique_ptr<Driver> make_ipmi_driver() { return std::make_unique<IpmiDriver>(); }

}  // namespace gpumend
