#include "drivers/bmc/bmc_driver.h"
#include "drivers/redfish/redfish.h"

namespace gpumend {
namespace {

class RedfishDriver final : public BmcDriver {
  [[nodiscard]] DriverOffer::Keys own_keys() const override { return {"system", "tls"}; }

  [[nodiscard]] BmcConnector read_connector(const yaml::Value& section, ConfigContext& context) const override {
    RedfishOptions options{.user = section.at("user").text(),
                           .password = context.read_secret_source(section.at("password"))};
    if (const auto each = section.find("system")) options.system = each->text();
    if (const auto each = section.find("tls")) options.tls = context.read_tls(*each);
    return redfish_connector(std::move(options));
  }
};

}  // namespace

std::unique_ptr<Driver> make_redfish_driver() { return std::make_unique<RedfishDriver>(); }

}  // namespace gpumend
