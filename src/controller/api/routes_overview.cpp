// Routes for read-only views: the fleet's state, where its nodes are, and what its faults have cost.

#include "codec/view_fields.h"
#include "controller/api/typed_route.h"
#include "policy/losses.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Losses::Step& value) {
  field("end", value.end);
  field("gpus_out", value.gpus_out);
  field("gpu_hours_lost", value.gpu_hours);
}

template <class Visitor>
void fields(Visitor& field, Losses::Cause& value) {
  field("signature", value.signature);
  field("outages", value.outages);
  field("gpu_hours_lost", value.gpu_hours);
}

template <class Visitor>
void fields(Visitor& field, Losses& value) {
  field("from", value.from);
  field("until", value.until);
  field("gpu_hours_lost", value.gpu_hours);
  field("steps", value.steps);
  field("causes", value.causes);
  field("returns", value.returns);
  field("median_hours_to_repair", value.median_hours_to_repair);
  field("p90_hours_to_repair", value.p90_hours_to_repair);
}

namespace {

constexpr std::size_t steps_in_a_series = 120;

struct FleetMap {
  struct Kind {
    std::string model;
    std::string partition;
    std::uint64_t gpus = 0;
  };
  struct Node {
    NodeName name;
    std::string slot;
    std::size_t kind = 0;
  };
  struct Rack {
    std::string hall;
    std::string rack;
    std::vector<Node> nodes;
  };

  std::vector<Kind> kinds;  // like nodes share one entry, which keeps the reply small
  std::vector<Rack> racks;
};

template <class Visitor>
void fields(Visitor& field, FleetMap::Kind& value) {
  field("model", value.model);
  field("partition", value.partition);
  field("gpus", value.gpus);
}

template <class Visitor>
void fields(Visitor& field, FleetMap::Node& value) {
  field("name", value.name);
  field("slot", value.slot);
  field("kind", value.kind, "An index into kinds");
}

template <class Visitor>
void fields(Visitor& field, FleetMap::Rack& value) {
  field("hall", value.hall);
  field("rack", value.rack);
  field("nodes", value.nodes);
}

template <class Visitor>
void fields(Visitor& field, FleetMap& value) {
  field("kinds", value.kinds);
  field("racks", value.racks);
}

FleetMap map_of(const std::vector<Placement>& places) {
  FleetMap map;
  std::map<std::tuple<std::string, std::string, std::uint64_t>, std::size_t> kind_indexes;
  std::map<std::pair<std::string, std::string>, std::vector<FleetMap::Node>> racks;
  for (const Placement& place : places) {
    const auto [kind, is_new] = kind_indexes.try_emplace({place.model, place.partition, place.gpus}, map.kinds.size());
    if (is_new) map.kinds.push_back({place.model, place.partition, place.gpus});
    racks[{place.location.hall, place.location.rack}].push_back({place.node, place.location.slot, kind->second});
  }
  for (auto& [where, nodes] : racks) map.racks.push_back({where.first, where.second, std::move(nodes)});
  return map;
}

ApiReply<Overview> show_fleet(const ApiCall& call) {
  return call.controller->engine().overview(call.controller->now());
}

ApiReply<FleetMap> show_fleet_map(const ApiCall& call) {
  const auto places = std::make_shared<const std::vector<Placement>>(call.controller->engine().places());
  return ApiReply<FleetMap>::later([places](const std::stop_token&) { return map_of(*places); });
}

ApiReply<Losses> show_losses(const ApiCall& call) {
  const auto span = call.query.contains("over") ? parse_duration(parameter(call, "over")) : Duration(24h);
  if (!span) return api_error(400, "over: " + span.error().message);
  if (*span == Duration{}) return api_error(400, "over: must be longer than 0");
  return read_later<Losses>(call, [span = *span, now = call.controller->now()](Store& store) -> Result<Losses> {
    const auto first = store.history({.limit = 1});
    if (!first) return failure(first);
    // Nothing is known of the time before the first entry.
    const Time from = first->empty() ? now : std::clamp(first->front().time, now - span, now);
    return store.outages_since(from).map(
        [&](const std::vector<Outage>& outages) { return count_losses(outages, from, now, steps_in_a_series); });
  });
}

ApiReply<std::vector<Explanation>> list_approvals(const ApiCall& call) {
  const auto query = read_query(call);
  if (!query) return api_error(400, query.error().message);
  return call.controller->engine().approvals(query->after, query->limit, call.controller->now());
}

ApiReply<Explanation> explain_node(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  const auto explanation = node ? call.controller->engine().why(*node, call.controller->now()) : std::nullopt;
  if (!explanation) return no_such_node(call.name);
  return *explanation;
}

ApiReply<std::vector<Comparison>> list_speeds(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  if (!node || call.controller->engine().find(*node) == nullptr) return no_such_node(call.name);
  return call.controller->engine().speeds(*node);
}

}  // namespace

std::vector<Route> overview_routes() {
  return {
      get_route("/api/v1/fleet", Role::viewer, show_fleet,
                "How the whole fleet stands. A node that it does not name is in service"),
      get_route("/api/v1/fleet/map", Role::viewer, show_fleet_map, "Every node, by hall and rack"),
      get_route("/api/v1/fleet/losses", Role::viewer, show_losses,
                "What outages have cost over the last 'over', by default 24h",
                {{.name = "over", .default_value = "24h"}}),
      get_route("/api/v1/approvals", Role::viewer, list_approvals,
                "The repairs that wait for an answer, with their facts; 'after' is a repair's id",
                {param::after_id, param::limit}),
      get_route("/api/v1/nodes/{node}/why", Role::viewer, explain_node, "Why the node is where it is"),
      get_route("/api/v1/nodes/{node}/speeds", Role::viewer, list_speeds,
                "Each part's latest speeds, beside its own first and its peers'"),
  };
}

}  // namespace gpumend
