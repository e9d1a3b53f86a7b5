// The fleet as a whole: how it stands, where its nodes are, and what its faults have cost.

#include "codec/view_fields.h"
#include "controller/api/route.h"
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

Response overview(const ApiCall& call) {
  return {200, codec::encode(call.controller->engine().overview(call.controller->now()))};
}

// Nodes of one kind share an entry of `kinds`, which keeps the answer small.
std::string map_of(const std::vector<Placement>& places) {
  using Kind = std::tuple<std::string, std::string, std::uint64_t>;
  std::map<Kind, std::size_t> numbers;
  codec::Json kinds = codec::Json::array();
  std::map<std::pair<std::string, std::string>, codec::Json> nodes;
  for (const Placement& place : places) {
    const auto [kind, fresh] = numbers.try_emplace({place.model, place.partition, place.gpus}, numbers.size());
    if (fresh) kinds.push_back({{"model", place.model}, {"partition", place.partition}, {"gpus", place.gpus}});
    nodes[{place.location.hall, place.location.rack}].push_back(
        {{"name", place.node.str()}, {"slot", place.location.slot}, {"kind", kind->second}});
  }
  codec::Json racks = codec::Json::array();
  for (auto& [where, each] : nodes)
    racks.push_back({{"hall", where.first}, {"rack", where.second}, {"nodes", std::move(each)}});
  return codec::dump({{"kinds", std::move(kinds)}, {"racks", std::move(racks)}});
}

Answer map(const ApiCall& call) {
  const auto places = std::make_shared<const std::vector<Placement>>(call.controller->engine().places());
  return DeferredResponse{[places](const std::stop_token&) { return Response{200, map_of(*places)}; }};
}

Answer losses(const ApiCall& call) {
  const auto span = call.query.contains("over") ? parse_duration(parameter(call, "over")) : Duration(24h);
  if (!span) return error_response(400, "over: " + span.error().message);
  if (*span == Duration{}) return error_response(400, "over: must be longer than 0");
  return read_later(call, [span = *span, now = call.controller->now()](Store& store) -> Result<std::string> {
    const auto first = store.history({.limit = 1});
    if (!first) return failure(first);
    // Nothing is known of the time before the first entry.
    const Time from = first->empty() ? now : std::clamp(first->front().time, now - span, now);
    return store.outages_since(from).map([&](const std::vector<Outage>& outages) {
      return codec::encode(count_losses(outages, from, now, steps_in_a_series));
    });
  });
}

Response approvals(const ApiCall& call) {
  const auto query = read_query(call, {});
  if (!query) return error_response(400, query.error().message);
  return {200, codec::encode(call.controller->engine().approvals(query->after, query->limit, call.controller->now()))};
}

Response why(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  const auto explanation = node ? call.controller->engine().why(*node, call.controller->now()) : std::nullopt;
  return explanation ? Response{200, codec::encode(*explanation)} : no_such_node(call.name);
}

Response speeds(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  if (!node || call.controller->engine().find(*node) == nullptr) return no_such_node(call.name);
  return {200, codec::encode(call.controller->engine().speeds(*node))};
}

}  // namespace

std::vector<Route> overview_routes() {
  return {
      {"GET", "/api/v1/fleet", Role::viewer, overview},
      {"GET", "/api/v1/fleet/map", Role::viewer, map},
      {"GET", "/api/v1/fleet/losses", Role::viewer, losses, {"over"}},
      {"GET", "/api/v1/approvals", Role::viewer, approvals, {"after", "limit"}},
      {"GET", "/api/v1/nodes/{node}/why", Role::viewer, why},
      {"GET", "/api/v1/nodes/{node}/speeds", Role::viewer, speeds},
  };
}

}  // namespace gpumend
