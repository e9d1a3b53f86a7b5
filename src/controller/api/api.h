#pragma once

#include <string>
#include <vector>

#include "controller/api/route.h"

namespace gpumend {

// The routes of docs/openapi.json, and who may use each. For any thread.
class Api {
 public:
  Api();
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  struct Match {
    const Route* route = nullptr;
    std::string name;
    std::map<std::string, std::string> query;
  };
  // The route that the request is for, or why someone of that role gets none.
  [[nodiscard]] tl::expected<Match, Response> match(const Request& request, Role role) const;
  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }

 private:
  [[nodiscard]] Response describe(const Caller& caller) const;

  std::vector<Route> routes_;
  std::vector<std::vector<std::string_view>> patterns_;  // each route's path, in parts
};

}  // namespace gpumend
