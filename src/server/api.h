#pragma once

#include <string>
#include <vector>

#include "server/route.h"

namespace gpumend {

// The routes of docs/openapi.json, and who may use each.
class Api {
 public:
  // Roles by the digests of their tokens.
  explicit Api(std::map<std::string, Role> tokens);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  // On the controller's thread.
  [[nodiscard]] Answer handle(Controller& controller, const Request& request,
                              const Assessment* assessment = nullptr) const;

  // From any thread: whether it is evidence, sent with a token that may. Its body may be large, and must be
  // assessed before `handle`.
  [[nodiscard]] bool is_submission(const Request& request) const;

  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }

 private:
  [[nodiscard]] Response describe(Role role) const;
  [[nodiscard]] Role role_of(const Request& request, ApiCall& call) const;

  std::map<std::string, Role> tokens_;
  std::vector<Route> routes_;
};

}  // namespace gpumend
