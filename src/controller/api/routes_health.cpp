// Agents, their checks, and burn-in.

#include "codec/health_fields.h"
#include "controller/api/command_body.h"
#include "inventory/csv.h"

namespace gpumend {
namespace {

constexpr std::size_t max_nodes_named = 20'000;

struct BurnInBody : CommandBody {
  std::vector<std::string> nodes;  // host lists
};

template <class Visitor>
void fields(Visitor& field, BurnInBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("nodes", value.nodes);
}

Response burn_ins_of(const ApiCall& call, const std::vector<NodeName>& nodes) {
  const Engine& engine = call.controller->engine();
  std::vector<BurnInSummary> all;
  for (const NodeName& name : nodes) {
    const auto health = engine.health(name);
    const auto summary = engine.summary(name, call.controller->now());
    if (!health || !summary) return no_such_node(name.str());
    BurnInSummary& each = all.emplace_back(BurnInSummary{.node = name, .waiting_for = summary->waiting_for});
    if (!health->burn_in) continue;
    each.state = health->burn_in->state;
    each.outcome = health->burn_in->outcome;
  }
  return {200, codec::encode(all)};
}

Response start_burn_in(const ApiCall& call, const BurnInBody& body) {
  const auto nodes = nodes_in(join(body.nodes, ","));
  if (!nodes) return error_response(400, nodes.error().message);
  const auto done = call.controller->apply(event::BurnIn{*nodes, body.signature()});
  return done ? burn_ins_of(call, *nodes) : refusal_response(done.error());
}

Response burn_ins(const ApiCall& call) {
  const auto nodes = nodes_in(parameter(call, "nodes"));
  return nodes ? burn_ins_of(call, *nodes) : error_response(400, nodes.error().message);
}

Response health(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  const auto record = node ? call.controller->engine().health(*node) : std::nullopt;
  return record ? Response{200, codec::encode(*record)} : no_such_node(call.name);
}

Response agents(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return error_response(400, limit.error().message);
  const std::string state = parameter(call, "state");
  const auto only = from_name<Presence>(state);
  if (!only && !state.empty()) {
    return error_response(400, fmt::format("state: '{}' is not known; {}", printable(state, 60),
                                           suggestion(state, names_of(Presence{}))));
  }
  return {200, codec::encode(
                   call.controller->engine().agents(parameter(call, "after"), *limit, only, call.controller->now()))};
}

}  // namespace

Result<std::vector<NodeName>> nodes_in(const std::string& list) {
  auto nodes = expand_at_most(list, max_nodes_named);
  if (!nodes) return fail("nodes: {}", nodes.error().message);
  std::ranges::sort(*nodes);
  nodes->erase(std::unique(nodes->begin(), nodes->end()), nodes->end());
  return nodes;
}

std::vector<Route> health_routes() {
  return {
      {"GET", "/api/v1/agents", Role::viewer, agents, {"after", "limit", "state"}},
      {"GET", "/api/v1/nodes/{node}/health", Role::viewer, health},
      {"GET", "/api/v1/burn-in", Role::viewer, burn_ins, {"nodes"}},
      {"POST", "/api/v1/burn-in", Role::operator_, with_body<BurnInBody>(start_burn_in)},
  };
}

}  // namespace gpumend
