#pragma once

#include <string>
#include <vector>

#include "server/route.h"

namespace gpumend {

// The routes of docs/openapi.json, and who may use each.
class Api {
 public:
  Api(std::string_view admin_token, std::string_view enrol_token);

  // On the controller's thread.
  [[nodiscard]] Response handle(Controller& controller, const Request& request) const;

  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }

 private:
  [[nodiscard]] Role role_of(const Request& request, ApiCall& call) const;

  std::string admin_digest_;
  std::string enrol_digest_;
  std::vector<Route> routes_;
};

}  // namespace gpumend
