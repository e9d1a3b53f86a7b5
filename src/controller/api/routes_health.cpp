// Routes for agents, their health checks, and burn-in.

#include "codec/health_fields.h"
#include "controller/api/typed_route.h"

namespace gpumend {
namespace {

struct BurnInBody : CommandBody {
  std::vector<std::string> nodes;  // host lists
};

template <class Visitor>
void fields(Visitor& field, BurnInBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("nodes", value.nodes);
}

ApiReply<std::vector<BurnInSummary>> burn_ins_of(const ApiCall& call, const std::vector<NodeName>& nodes) {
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
  return all;
}

ApiReply<std::vector<BurnInSummary>> start_burn_in(const ApiCall& call, const BurnInBody& body) {
  const auto nodes = read_nodes(join(body.nodes, ","));
  if (!nodes) return api_error(400, nodes.error().message);
  const auto done = call.controller->apply(event::BurnIn{*nodes, body.actor()});
  if (!done) return api_error(done.error());
  return burn_ins_of(call, *nodes);
}

ApiReply<std::vector<BurnInSummary>> list_burn_ins(const ApiCall& call) {
  const auto nodes = read_nodes(parameter(call, "nodes"));
  if (!nodes) return api_error(400, nodes.error().message);
  return burn_ins_of(call, *nodes);
}

ApiReply<HealthRecord> show_health(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  const auto record = node ? call.controller->engine().health(*node) : std::nullopt;
  if (!record) return no_such_node(call.name);
  return *record;
}

ApiReply<std::vector<AgentSummary>> list_agents(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return api_error(400, limit.error().message);
  const std::string state = parameter(call, "state");
  const auto only = from_name<Presence>(state);
  if (!only && !state.empty()) {
    return api_error(400, fmt::format("state: '{}' is not known; {}", printable(state, 60),
                                      suggestion(state, names_of(Presence{}))));
  }
  return call.controller->engine().agents(parameter(call, "after"), *limit, only, call.controller->now());
}

}  // namespace

std::vector<Route> health_routes() {
  return {
      get_route("/api/v1/agents", Role::viewer, list_agents, "Every node that should have an agent, by name",
                {param::after_name, param::limit, param::state<Presence>}),
      get_route("/api/v1/nodes/{node}/health", Role::viewer, show_health,
                "The node's checks, parts, last test and burn-in"),
      get_route("/api/v1/burn-in", Role::viewer, list_burn_ins, "How far these nodes' burn-ins are",
                {{"nodes", "A host list"}}),
      post_route("/api/v1/burn-in", Role::operator_, start_burn_in,
                 "Declare nodes new, all or none; each item is a host list"),
  };
}

}  // namespace gpumend
