#pragma once

#include "drivers/driver.h"
#include "platform/curl/curl_client.h"
#include "platform/secret.h"

namespace gpumend {

struct RedfishOptions {
  std::string user;
  SecretSource password;
  std::string system;  // its Id, where gpumend cannot tell which is the host
  HttpRoute tls;       // a host's own pin goes before it
};

// Over HTTPS, with Basic authentication: a session would be left open by a crash, and BMCs allow few.
[[nodiscard]] BmcConnector redfish_connector(RedfishOptions options);

[[nodiscard]] std::unique_ptr<Driver> make_redfish_driver();

}  // namespace gpumend
