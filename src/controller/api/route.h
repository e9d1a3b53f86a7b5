#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "controller/controller.h"
#include "controller/http/http.h"

// A route as the dispatcher and the OpenAPI document see it. Routes are made with the functions of typed_route.h.
namespace gpumend {

class Api;
class Relay;
struct Assessment;
namespace codec {
struct Schema;
}

// An answer that is too slow to make on the controller's thread. `make` must not touch the controller.
struct DeferredResponse {
  std::function<Response(const std::stop_token&)> make;
  bool is_replay = false;
};
using Answer = std::variant<Response, DeferredResponse>;

// A request that has been matched to a route, from a caller whose role the route admits.
struct ApiCall {
  Controller* controller = nullptr;
  const Api* api = nullptr;
  const Relay* relay = nullptr;
  std::string name;  // the value of the path's one variable part
  std::map<std::string, std::string> query;
  std::string_view body;
  Caller caller;
  const Assessment* assessment = nullptr;  // what was found in the body, if the route takes evidence
};

// A key of the query, or the variable part of the path if the path has "{name}" in it.
struct RouteParameter {
  enum class Type : std::uint8_t { text, integer, boolean };

  std::string_view name;
  std::string_view description;
  Type type = Type::text;
  std::span<const std::string_view> one_of;  // in static storage
  std::string_view default_value;            // of a text
  std::uint64_t minimum = 0;                 // of an integer
  std::optional<std::uint64_t> maximum;      // of an integer, or of a text's length
};

// The format of a request's body or of a reply.
struct RouteContent {
  std::string_view media_type;  // empty if there is no body
  std::string_view description;
  codec::Schema (*schema)() = nullptr;  // null if any bytes will do
  bool refuses_unknown_keys = false;
};

struct Route {
  std::string_view method;
  std::string_view path;  // such as "/api/v1/nodes/{node}"
  Role role = Role::admin;
  std::string_view summary;
  std::vector<RouteParameter> parameters;
  RouteContent body;
  RouteContent reply;
  std::function<Answer(const ApiCall&)> handle;
  bool takes_evidence = false;  // the body may be large, and is assessed on another thread first
  Role other_role = role;
  bool answered_by_standby = false;
  bool takes_large_body = false;  // as large as evidence

  // Admits a second role.
  [[nodiscard]] Route also_for(Role other) &&;
  // A standby answers this route itself. It passes every other route to the leader.
  [[nodiscard]] Route also_on_standby() &&;
  // Lets its body be as large as evidence.
  [[nodiscard]] Route with_large_body() &&;
  // Replaces the description of the reply, which is "OK" for a GET and "Done and stored" for a POST.
  [[nodiscard]] Route replying(std::string_view description) &&;

  [[nodiscard]] bool admits(Role shown) const { return serves_as(shown, role) || serves_as(shown, other_role); }
  [[nodiscard]] bool is_in_path(const RouteParameter& parameter) const;
};

// Each of these is defined in a routes_*.cpp file.
[[nodiscard]] std::vector<Route> access_routes();
[[nodiscard]] std::vector<Route> agent_routes();
[[nodiscard]] std::vector<Route> command_routes();
[[nodiscard]] std::vector<Route> discovery_routes();
[[nodiscard]] std::vector<Route> evidence_routes();
[[nodiscard]] std::vector<Route> fabric_routes();
[[nodiscard]] std::vector<Route> fleet_routes();
[[nodiscard]] std::vector<Route> health_routes();
[[nodiscard]] std::vector<Route> job_routes();
[[nodiscard]] std::vector<Route> list_routes();
[[nodiscard]] std::vector<Route> metrics_routes();
[[nodiscard]] std::vector<Route> overview_routes();
[[nodiscard]] std::vector<Route> peer_routes();
[[nodiscard]] std::vector<Route> policy_routes();
[[nodiscard]] std::vector<Route> status_routes();

}  // namespace gpumend
