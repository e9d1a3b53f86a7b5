// Routes for the network between the nodes: its links, faults, tests and sweeps.

#include "codec/fabric_fields.h"
#include "controller/api/typed_route.h"
#include "fabric/results.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, TestResults::Group& value) {
  field("sweep", value.sweep);
  field("round", value.round);
  field("nodes", value.nodes);
  field("verdict", value.verdict);
  field("why", value.why);
  field("bus_gbytes", value.bus_gbytes);
  field("rails", value.rails);
}

template <class Visitor>
void fields(Visitor& field, TestResults::Size& value) {
  field("bytes", value.bytes);
  field("usual", value.usual);
  field("floor", value.floor);
}

template <class Visitor>
void fields(Visitor& field, TestResults& value) {
  field("groups", value.groups);
  field("sizes", value.sizes);
  field("profile", value.profile, "The profile that the floor is from; if empty, it is the usual less the tolerance");
}

namespace {

struct TestBody : CommandBody {
  std::vector<std::string> nodes;  // host lists
};

template <class Visitor>
void fields(Visitor& field, TestBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("nodes", value.nodes);
}

template <class T>
using FabricRows = Result<std::vector<T>> (Store::*)(const Query&);

ApiError no_such_id(std::uint64_t id) { return api_error(404, fmt::format("nothing has the id {}", id)); }

template <class T>
ApiReply<std::vector<T>> fabric_page(const ApiCall& call, FabricRows<T> read,
                                     std::span<const std::string_view> states = {}) {
  auto query = read_query(call, states);
  if (!query) return api_error(400, query.error().message);
  const auto test = call.query.contains("test") ? read_id(parameter(call, "test")) : 0;
  if (!test) return api_error(400, "test: " + test.error().message);
  query->test = *test;
  return stored_reply((call.controller->store().*read)(*query));
}

template <class T>
ApiReply<T> fabric_record(const ApiCall& call, FabricRows<T> read, std::uint64_t id) {
  const auto records = (call.controller->store().*read)({.after = id - 1, .limit = 1});
  if (!records) return api_error(503, records.error().message);
  if (records->empty() || records->front().id != id) return no_such_id(id);
  return records->front();
}

ApiReply<FabricSummary> show_fabric(const ApiCall& call) {
  return call.controller->engine().fabric(call.controller->now());
}

ApiReply<std::vector<LinkSummary>> list_links(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return api_error(400, limit.error().message);
  const auto troubled = read_flag(call, "troubled");
  if (!troubled) return api_error(400, troubled.error().message);
  return call.controller->engine().links({parameter(call, "after"), *limit, parameter(call, "device"), *troubled});
}

ApiReply<std::vector<Coverage>> list_coverage(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return api_error(400, limit.error().message);
  return call.controller->engine().coverage(parameter(call, "after"), *limit);
}

ApiReply<std::vector<FabricFault>> list_fabric_faults(const ApiCall& call) {
  return fabric_page(call, &Store::fabric_faults, names_of(FabricFaultState{}));
}

ApiReply<FabricFault> dismiss_fabric_fault(const ApiCall& call, const CommandBody& body) {
  const auto id = read_id(call.name);
  if (!id) return api_error(400, id.error().message);
  if (const auto done = call.controller->apply(event::DismissFabricFault{*id, body.actor()}); !done)
    return api_error(done.error());
  return fabric_record(call, &Store::fabric_faults, *id);
}

ApiReply<std::vector<FabricTest>> list_fabric_tests(const ApiCall& call) {
  return fabric_page(call, &Store::fabric_tests, names_of(FabricTestState{}));
}

ApiReply<FabricTest> start_fabric_test(const ApiCall& call, const TestBody& body) {
  const auto nodes = body.nodes.empty() ? std::vector<NodeName>() : read_nodes(join(body.nodes, ","));
  if (!nodes) return api_error(400, nodes.error().message);
  if (const auto done = call.controller->apply(event::TestFabric{*nodes, body.actor()}); !done)
    return api_error(done.error());
  return fabric_record(call, &Store::fabric_tests, call.controller->engine().last_fabric_test());
}

ApiReply<FabricTest> show_fabric_test(const ApiCall& call) {
  const auto id = read_id(call.name);
  if (!id) return api_error(400, id.error().message);
  return fabric_record(call, &Store::fabric_tests, *id);
}

ApiReply<TestResults> show_test_results(const ApiCall& call) {
  const auto id = read_id(call.name);
  if (!id) return api_error(400, id.error().message);
  const Engine& engine = call.controller->engine();
  if (*id > engine.last_fabric_test()) return no_such_id(*id);
  const Standards standards = engine.settings().fabric.sweeps.value_or(FabricSettings::Sweeps()).standards;
  return read_later<TestResults>(call, [standards, id = *id](Store& store) -> Result<TestResults> {
    ResultGatherer gatherer;
    for (Query query{.test = id};;) {
      const auto sweeps = store.sweeps(query);
      if (!sweeps) return failure(sweeps);
      if (sweeps->empty()) return std::move(gatherer).finish(standards);
      for (const SweepRecord& sweep : *sweeps) gatherer.add(sweep);
      query.after = sweeps->back().id;
    }
  });
}

ApiReply<std::vector<SweepRecord>> list_sweeps(const ApiCall& call) { return fabric_page(call, &Store::sweeps); }

}  // namespace

std::vector<Route> fabric_routes() {
  return {
      get_route("/api/v1/fabric", Role::viewer, show_fabric, "The fabric in figures, and what is odd in its topology"),
      get_route("/api/v1/fabric/links", Role::viewer, list_links, "The fabric's cables",
                {{"after", param::after_id.description},
                 param::limit,
                 {"device", "Only this node's or this switch's"},
                 {"troubled", "Only those that are not up, are slow, or have counted errors", param::Type::boolean}}),
      get_route("/api/v1/fabric/coverage", Role::viewer, list_coverage,
                "When each node, and each switch's uplinks, were last swept", {param::after_name, param::limit}),
      get_route("/api/v1/fabric/faults", Role::viewer, list_fabric_faults, "Faults of links and switches",
                {param::after_id, param::limit, param::order, param::state<FabricFaultState>}),
      post_route("/api/v1/fabric/faults/{id}/dismiss", Role::operator_, dismiss_fabric_fault,
                 "Close a fault, enable its port, and forget its links that are dark", {param::id}),
      get_route("/api/v1/fabric/tests", Role::viewer, list_fabric_tests, "Tests of the fabric",
                {param::after_id, param::limit, param::order, param::state<FabricTestState>}),
      post_route("/api/v1/fabric/tests", Role::operator_, start_fabric_test,
                 "Queue a test of these host lists, or of every idle node"),
      get_route("/api/v1/fabric/tests/{id}", Role::viewer, show_fabric_test, "One test", {param::id}),
      get_route("/api/v1/fabric/tests/{id}/results", Role::viewer, show_test_results,
                "A test's sweeps in brief, and the usual and least all-reduce at each size, in GB/s", {param::id}),
      get_route("/api/v1/fabric/sweeps", Role::viewer, list_sweeps, "The sweeps of the last 30 days",
                {param::after_id, param::limit, param::order, {"test", "Only this test's", param::Type::integer}}),
  };
}

}  // namespace gpumend
