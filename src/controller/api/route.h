#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "controller/controller.h"
#include "controller/http/http.h"

// Internal to the API.
namespace gpumend {

struct Assessment;

// An answer that is too slow to make on the controller's thread. It must not touch the controller.
struct DeferredResponse {
  std::function<Response(const std::stop_token&)> make;
  bool is_replay = false;
};
using Answer = std::variant<Response, DeferredResponse>;

// A request that has found its route and shown the route's role.
struct ApiCall {
  Controller* controller;
  std::string name;  // the path's one variable part
  std::map<std::string, std::string> query;
  std::string_view body;
  Caller caller;
  const Assessment* assessment = nullptr;  // of a submission's body
};

struct Route {
  std::string_view method;
  std::string_view path;  // as the OpenAPI file has it: "/api/v1/nodes/{node}"
  Role role = Role::admin;
  std::function<Answer(const ApiCall&)> handle;
  std::vector<std::string_view> query_keys;
  Role other_role = role;
  bool of_any_controller = false;  // it is answered whether or not this one leads

  [[nodiscard]] bool admits(Role shown) const { return serves_as(shown, role) || serves_as(shown, other_role); }
};

[[nodiscard]] std::vector<Route> agent_routes();
[[nodiscard]] std::vector<Route> list_routes();
[[nodiscard]] std::vector<Route> command_routes();
[[nodiscard]] std::vector<Route> fleet_routes();
[[nodiscard]] std::vector<Route> job_routes();
[[nodiscard]] std::vector<Route> health_routes();
[[nodiscard]] std::vector<Route> fabric_routes();
[[nodiscard]] std::vector<Route> peer_routes();
[[nodiscard]] std::vector<Route> overview_routes();
[[nodiscard]] std::vector<Route> policy_routes();
[[nodiscard]] std::vector<Route> access_routes();
[[nodiscard]] std::vector<Route> metrics_routes();

// Answers with the JSON that `read` makes from a connection of its own.
[[nodiscard]] DeferredResponse read_later(const ApiCall& call, std::function<Result<std::string>(Store&)> read);

// Empty if the query lacks it.
[[nodiscard]] std::string parameter(const ApiCall& call, const std::string& key);
[[nodiscard]] Result<std::size_t> read_limit(const ApiCall& call);
[[nodiscard]] Result<Query> read_query(const ApiCall& call, std::span<const std::string_view> states);
// Host lists, sorted and with no repeats.
[[nodiscard]] Result<std::vector<NodeName>> nodes_in(const std::string& list);

[[nodiscard]] Response no_such_node(const std::string& name);
[[nodiscard]] Response refusal_response(const Refusal& refusal);

}  // namespace gpumend
