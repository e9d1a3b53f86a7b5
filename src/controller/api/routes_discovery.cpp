// Routes that tell a client what the API offers, and what its token may do.

#include "controller/api/api.h"
#include "controller/api/forwarded_shapes.h"
#include "controller/api/openapi.h"
#include "controller/api/typed_route.h"

namespace gpumend {
namespace {

struct CallerReply {
  std::string name;
  Role role = Role::viewer;
  std::vector<std::string> routes;
};
template <class Visitor>
void fields(Visitor& field, CallerReply& value) {
  field("name", value.name);
  field("role", value.role);
  field("may", value.routes);
}

ApiReply<CallerReply> show_caller(const ApiCall& call) {
  CallerReply reply{call.caller.name, call.caller.role};
  for (const Route& route : call.api->routes()) {
    if (route.role != Role::anyone && route.admits(call.caller.role))
      reply.routes.push_back(fmt::format("{} {}", route.method, route.path));
  }
  return reply;
}

using OpenApiJson = ForwardedJson<AnyObjectShape>;

ApiReply<OpenApiJson> show_openapi(const ApiCall& call) {
  return ApiReply<OpenApiJson>::later(
      [api = call.api](const std::stop_token&) { return OpenApiJson{openapi_document(api->routes())}; });
}

}  // namespace

std::vector<Route> discovery_routes() {
  return {
      get_route("/api/v1/whoami", Role::viewer, show_caller,
                "The token's name, its role, and its routes as 'METHOD PATH'"),
      get_route("/api/v1/openapi.json", Role::viewer, show_openapi, "This document"),
  };
}

}  // namespace gpumend
