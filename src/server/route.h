#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/controller.h"
#include "server/http_server.h"

// Internal to the API.
namespace gpumend {

struct Assessment;

enum class Role : std::uint8_t { anyone, admin, enroller, agent, job, detector, tracker };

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
  std::function<Response(const ApiCall&)> handle;
  std::vector<std::string_view> query_keys;
  Role other_role = role;
};

[[nodiscard]] std::vector<Route> agent_routes();
[[nodiscard]] std::vector<Route> list_routes();
[[nodiscard]] std::vector<Route> command_routes();
[[nodiscard]] std::vector<Route> fleet_routes();
[[nodiscard]] std::vector<Route> health_routes();
[[nodiscard]] std::vector<Route> fabric_routes();
[[nodiscard]] std::vector<Route> peer_routes();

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
