#pragma once

#include <string>

#include "drivers/redfish/service.h"

namespace gpumend {

// A system's boot override. A BMC keeps each of its fields in the system, or in the system's pending settings, or in
// both. The three methods have the contracts of their namesakes in Bmc.
class RedfishNetworkBoot {
 public:
  // The service and the limits must outlive it.
  RedfishNetworkBoot(RedfishService& service, std::string system_link, const CallLimits& limits)
      : service_(&service), system_link_(std::move(system_link)), limits_(&limits) {}

  [[nodiscard]] Result<> check();
  [[nodiscard]] Bmc::Sent set();
  [[nodiscard]] Bmc::Sent clear();

 private:
  struct Resources {
    RedfishResource system;
    std::optional<RedfishResource> pending;

    // The system's "Boot", with the pending fields laid over it.
    [[nodiscard]] Document pending_boot() const;
  };

  [[nodiscard]] Result<Resources> read();
  [[nodiscard]] Bmc::Sent write(const Resources& resources, Document fields);
  [[nodiscard]] bool wants_every_field(const Document& system);

  RedfishService* service_;
  std::string system_link_;
  const CallLimits* limits_;
};

}  // namespace gpumend
