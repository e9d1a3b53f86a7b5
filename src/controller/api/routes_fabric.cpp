#include "codec/fabric_fields.h"
#include "controller/api/command_body.h"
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
  field("profile", value.profile);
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
using Reader = Result<std::vector<T>> (Store::*)(const Query&);

Result<std::uint64_t> id_in(const std::string& text) {
  const auto id = to_number<std::int64_t>(text);
  if (!id || *id < 1) return fail("'{}' is not an id", printable(text, 60));
  return static_cast<std::uint64_t>(*id);
}

template <class T>
Response page(const ApiCall& call, Reader<T> read, std::span<const std::string_view> states = {}) {
  auto query = read_query(call, states);
  const auto test = call.query.contains("test") ? id_in(parameter(call, "test")) : 0;
  if (!query || !test) return error_response(400, query ? "test: " + test.error().message : query.error().message);
  query->test = *test;
  const auto records = (call.controller->store().*read)(*query);
  return records ? Response{200, codec::encode(*records)} : error_response(503, records.error().message);
}

template <class T>
Response one(const ApiCall& call, Reader<T> read, std::uint64_t id) {
  const auto records = (call.controller->store().*read)({.after = id - 1, .limit = 1});
  if (!records) return error_response(503, records.error().message);
  if (records->empty() || records->front().id != id)
    return error_response(404, fmt::format("nothing has the id {}", id));
  return {200, codec::encode(records->front())};
}

Response summary(const ApiCall& call) {
  return {200, codec::encode(call.controller->engine().fabric(call.controller->now()))};
}

Response links(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return error_response(400, limit.error().message);
  const std::string troubled = parameter(call, "troubled");
  if (!troubled.empty() && troubled != "true" && troubled != "false")
    return error_response(400, "troubled: expected true or false");
  return {200, codec::encode(call.controller->engine().links(
                   {parameter(call, "after"), *limit, parameter(call, "device"), troubled == "true"}))};
}

Response coverage(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return error_response(400, limit.error().message);
  return {200, codec::encode(call.controller->engine().coverage(parameter(call, "after"), *limit))};
}

Response start_test(const ApiCall& call, const TestBody& body) {
  const auto nodes = body.nodes.empty() ? std::vector<NodeName>() : nodes_in(join(body.nodes, ","));
  if (!nodes) return error_response(400, nodes.error().message);
  if (const auto done = call.controller->apply(event::TestFabric{*nodes, body.signature()}); !done)
    return refusal_response(done.error());
  return one(call, &Store::fabric_tests, call.controller->engine().last_fabric_test());
}

Response test(const ApiCall& call) {
  const auto id = id_in(call.name);
  return id ? one(call, &Store::fabric_tests, *id) : error_response(400, id.error().message);
}

Answer results(const ApiCall& call) {
  const auto id = id_in(call.name);
  if (!id) return error_response(400, id.error().message);
  const Engine& engine = call.controller->engine();
  if (*id > engine.last_fabric_test()) return error_response(404, fmt::format("nothing has the id {}", *id));
  const Standards standards = engine.settings().fabric.sweeps.value_or(FabricSettings::Sweeps()).standards;
  return read_later(call, [standards, id = *id](Store& store) -> Result<std::string> {
    ResultGatherer gatherer;
    for (Query query{.test = id};;) {
      const auto sweeps = store.sweeps(query);
      if (!sweeps) return failure(sweeps);
      if (sweeps->empty()) return codec::encode(std::move(gatherer).finish(standards));
      for (const SweepRecord& sweep : *sweeps) gatherer.add(sweep);
      query.after = sweeps->back().id;
    }
  });
}

Response dismiss(const ApiCall& call, const CommandBody& body) {
  const auto id = id_in(call.name);
  if (!id) return error_response(400, id.error().message);
  const auto done = call.controller->apply(event::DismissFabricFault{*id, body.signature()});
  return done ? one(call, &Store::fabric_faults, *id) : refusal_response(done.error());
}

Response faults(const ApiCall& call) { return page(call, &Store::fabric_faults, names_of(FabricFaultState{})); }
Response tests(const ApiCall& call) { return page(call, &Store::fabric_tests, names_of(FabricTestState{})); }
Response sweeps(const ApiCall& call) { return page(call, &Store::sweeps); }

}  // namespace

std::vector<Route> fabric_routes() {
  return {
      {"GET", "/api/v1/fabric", Role::viewer, summary},
      {"GET", "/api/v1/fabric/links", Role::viewer, links, {"after", "limit", "device", "troubled"}},
      {"GET", "/api/v1/fabric/coverage", Role::viewer, coverage, {"after", "limit"}},
      {"GET", "/api/v1/fabric/faults", Role::viewer, faults, {"after", "limit", "order", "state"}},
      {"POST", "/api/v1/fabric/faults/{id}/dismiss", Role::operator_, with_body<CommandBody>(dismiss)},
      {"GET", "/api/v1/fabric/tests", Role::viewer, tests, {"after", "limit", "order", "state"}},
      {"POST", "/api/v1/fabric/tests", Role::operator_, with_body<TestBody>(start_test)},
      {"GET", "/api/v1/fabric/tests/{id}", Role::viewer, test},
      {"GET", "/api/v1/fabric/tests/{id}/results", Role::viewer, results},
      {"GET", "/api/v1/fabric/sweeps", Role::viewer, sweeps, {"after", "limit", "order", "test"}},
  };
}

}  // namespace gpumend
