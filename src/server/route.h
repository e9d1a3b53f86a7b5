#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "server/controller.h"
#include "server/http_server.h"

// Internal to the API.
namespace gpumend {

struct Assessment;

// Of the roles from viewer to admin, which are people's, each may do all that those before it may.
enum class Role : std::uint8_t {
  anyone,
  viewer,
  technician,
  operator_,
  admin,
  enroller,
  agent,
  job,
  detector,
  tracker
};
constexpr auto names_of(Role) {
  return words("anyone", "viewer", "technician", "operator", "admin", "enrol", "agent", "job", "detector", "tracker");
}
constexpr bool is_person(Role role) { return role >= Role::viewer && role <= Role::admin; }
constexpr bool serves_as(Role role, Role needed) {
  return needed == Role::anyone || role == needed || (is_person(role) && is_person(needed) && role > needed);
}

// An answer that is too slow to make on the controller's thread. It must not touch the controller.
struct Later {
  std::function<Response(const std::stop_token&)> make;
  bool is_replay = false;
};
using Answer = std::variant<Response, Later>;

// A request that has found its route and shown the route's role.
struct ApiCall {
  Controller* controller;
  std::string name;  // the path's one variable part
  std::map<std::string, std::string> query;
  std::string_view body;
  Role role = Role::anyone;
  NodeName node;                           // of an agent
  const Assessment* assessment = nullptr;  // of a submission's body
  std::string caller;                      // a detector's or a tracker's name
};

struct Route {
  std::string_view method;
  std::string_view path;  // as the OpenAPI file has it: "/api/v1/nodes/{node}"
  Role role = Role::admin;
  std::function<Answer(const ApiCall&)> handle;
  std::vector<std::string_view> query_keys;
  Role other_role = role;

  [[nodiscard]] bool admits(Role shown) const { return serves_as(shown, role) || serves_as(shown, other_role); }
};

[[nodiscard]] std::vector<Route> agent_routes();
[[nodiscard]] std::vector<Route> list_routes();
[[nodiscard]] std::vector<Route> command_routes();
[[nodiscard]] std::vector<Route> fleet_routes();
[[nodiscard]] std::vector<Route> health_routes();
[[nodiscard]] std::vector<Route> fabric_routes();
[[nodiscard]] std::vector<Route> peer_routes();
[[nodiscard]] std::vector<Route> overview_routes();
[[nodiscard]] std::vector<Route> policy_routes();

// Answers with the JSON that `read` makes from a connection of its own.
[[nodiscard]] Later read_later(const ApiCall& call, std::function<Result<std::string>(Store&)> read);

// Empty if the query lacks it.
[[nodiscard]] std::string parameter(const ApiCall& call, const std::string& key);
[[nodiscard]] Result<std::size_t> read_limit(const ApiCall& call);
[[nodiscard]] Result<Query> read_query(const ApiCall& call, std::span<const std::string_view> states);
// Host lists, sorted and with no repeats.
[[nodiscard]] Result<std::vector<NodeName>> nodes_in(const std::string& list);

[[nodiscard]] Response no_such_node(const std::string& name);
[[nodiscard]] Response ok_response();
[[nodiscard]] Response refusal_response(const Refusal& refusal);

}  // namespace gpumend
