#pragma once

#include <string>
#include <vector>

#include "controller/api/route.h"

namespace gpumend {

// The table of all routes. It may be used from any thread.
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
  // Finds the route for a request from a caller with this role, or makes the error to answer with.
  [[nodiscard]] tl::expected<Match, Response> match(const Request& request, Role role) const;
  // Finds the route that needs no token at this path, or returns null.
  [[nodiscard]] const Route* find_public(std::string_view path) const;
  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }

 private:
  std::vector<Route> routes_;
  std::vector<std::vector<std::string_view>> patterns_;  // each route's path, split at the slashes
};

}  // namespace gpumend
