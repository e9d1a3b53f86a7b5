#include "codec/model_fields.h"
#include "controller/api/route.h"
#include "policy/lemons.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Trust& value) {
  field("signature", value.signature);
  field("action", value.action);
  field("successes", value.successes);
  field("failures", value.failures);
  field("lower_bound", value.lower_bound);
  field("earned", value.earned);
}

template <class Visitor>
void fields(Visitor& field, Lemon& value) {
  field("kind", value.kind);
  field("name", value.name);
  field("summary", value.summary);
  field("evidence", value.evidence);
}

namespace {

constexpr std::size_t max_page = 1000;

std::optional<NodeSummary> summary_named(const ApiCall& call, const std::string& name) {
  const auto node = NodeName::parse(name);
  return node ? call.controller->engine().summary(*node, call.controller->now()) : std::nullopt;
}

template <class T>
Response stored_page(const ApiCall& call, Result<std::vector<T>> (Store::*read)(const Query&),
                     std::span<const std::string_view> states = {}) {
  const auto query = read_query(call, states);
  if (!query) return error_response(400, query.error().message);
  const auto name = NodeName::parse(query->node);
  if (!query->node.empty() && (!name || !call.controller->engine().why(*name, call.controller->now())))
    return no_such_node(query->node);
  const auto page = (call.controller->store().*read)(*query);
  if (!page) return error_response(503, page.error().message);
  return {200, codec::encode(*page)};
}

Response nodes(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return error_response(400, limit.error().message);
  const std::string after = parameter(call, "after");
  if (const auto name = NodeName::parse(after); !after.empty() && !name)
    return error_response(400, name.error().message);
  return {200, codec::encode(call.controller->engine().summaries(after, *limit, call.controller->now()))};
}

Response node(const ApiCall& call) {
  const auto summary = summary_named(call, call.name);
  return summary ? Response{200, codec::encode(*summary)} : no_such_node(call.name);
}

Response history(const ApiCall& call) { return stored_page(call, &Store::history); }

Response repairs(const ApiCall& call) { return stored_page(call, &Store::repairs, names_of(RepairState{})); }

Response tickets(const ApiCall& call) { return stored_page(call, &Store::tickets, names_of(TicketState{})); }

Response ticket(const ApiCall& call) {
  const std::uint64_t id = to_number<std::uint32_t>(call.name).value_or(0);
  const auto page = call.controller->store().tickets({.after = std::max<std::uint64_t>(id, 1) - 1, .limit = 1});
  if (!page) return error_response(503, page.error().message);
  if (page->empty() || page->front().id != id)
    return error_response(404, fmt::format("there is no ticket {}", printable(call.name, 60)));
  return {200, codec::encode(page->front())};
}

Response saved_evidence(const ApiCall& call) { return stored_page(call, &Store::saved_evidence); }

Response read_saved_evidence(const ApiCall& call) {
  const auto found = call.controller->store().evidence_file(to_number<std::uint64_t>(call.name).value_or(0));
  if (!found) return error_response(503, found.error().message);
  if (!*found) return error_response(404, fmt::format("no evidence has the id {}", printable(call.name, 60)));
  return {200, codec::encode(*found)};
}

Response outbox(const ApiCall& call) { return stored_page(call, &Store::deliveries, names_of(DeliveryState{})); }

Response mutes(const ApiCall& call) {
  return {200, codec::encode(call.controller->engine().mutes(call.controller->now()))};
}

Response breakers(const ApiCall& call) { return stored_page(call, &Store::breakers, names_of(BreakerState{})); }

Response suspensions(const ApiCall& call) {
  return {200, codec::encode(call.controller->engine().suspensions(call.controller->now()))};
}

Response trust(const ApiCall& call) { return {200, codec::encode(call.controller->engine().trust())}; }

Answer lemons(const ApiCall& call) {
  const Engine& engine = call.controller->engine();
  const Time now = call.controller->now();
  Duration window = engine.settings().policy.lemon.window;
  for (const PolicyOverride& group : engine.settings().overrides) window = std::max(window, group.policy.lemon.window);
  // Only overrides make one node's policy differ from another's, and they go by what the inventory says.
  return read_later(call, [settings = engine.settings(), now, window](Store& store) -> Result<std::string> {
    const auto faults = store.faults_since(now - window);
    if (!faults) return failure(faults);
    const auto bursts = store.breakers({.limit = std::numeric_limits<std::int64_t>::max()});
    if (!bursts) return failure(bursts);
    const auto policy_of = [&](const NodeName& node) -> const Policy& {
      const auto row = settings.inventory->find(node);
      const Placement place = row == settings.inventory->end() ? Placement{.node = node} : row->second;
      const auto group = std::ranges::find_if(settings.overrides, [&](const auto& each) { return each.fits(place); });
      return group == settings.overrides.end() ? settings.policy : group->policy;
    };
    return codec::encode(find_lemons(*faults, *bursts, policy_of, now));
  });
}

Response inventory(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return error_response(400, limit.error().message);
  const Inventory& all = *call.controller->engine().settings().inventory;
  std::vector<Placement> page;
  for (auto at = all.upper_bound(NodeName::parse(parameter(call, "after")).value_or(NodeName()));
       at != all.end() && page.size() < *limit; ++at) {
    page.push_back(at->second);
  }
  return {200, codec::encode(page)};
}

}  // namespace

std::string parameter(const ApiCall& call, const std::string& key) {
  const auto found = call.query.find(key);
  return found == call.query.end() ? "" : found->second;
}

Result<std::size_t> read_limit(const ApiCall& call) {
  if (!call.query.contains("limit")) return max_page;
  const auto limit = to_number<std::size_t>(parameter(call, "limit"));
  if (!limit || *limit == 0 || *limit > max_page) return fail("limit: expected a number from 1 to {}", max_page);
  return *limit;
}

Result<Query> read_query(const ApiCall& call, std::span<const std::string_view> states) {
  const auto limit = read_limit(call);
  if (!limit) return failure(limit);
  const auto after = call.query.contains("after") ? to_number<std::int64_t>(parameter(call, "after")) : 0;
  if (!after || *after < 0) return fail("after: expected an id");
  Query query{static_cast<std::uint64_t>(*after), *limit, parameter(call, "node"), parameter(call, "state"),
              parameter(call, "serial")};
  const std::string order = parameter(call, "order");
  if (!order.empty() && order != "oldest" && order != "newest") return fail("order: expected oldest or newest");
  query.newest_first = order == "newest";
  if (!query.state.empty() && std::ranges::count(states, query.state) == 0) {
    return fail("state: '{}' is not known; {}", printable(query.state, 60), suggestion(query.state, states));
  }
  return query;
}

Response no_such_node(const std::string& name) {
  return error_response(404, fmt::format("no node named {} has enrolled", printable(name, 253)));
}

std::vector<Route> list_routes() {
  return {
      {"GET", "/api/v1/nodes", Role::viewer, nodes, {"after", "limit"}},
      {"GET", "/api/v1/nodes/{node}", Role::viewer, node},
      {"GET", "/api/v1/history", Role::viewer, history, {"after", "limit", "order", "node", "serial"}},
      {"GET", "/api/v1/repairs", Role::viewer, repairs, {"after", "limit", "order", "node", "state"}},
      {"GET", "/api/v1/tickets", Role::viewer, tickets, {"after", "limit", "order", "node", "state"}},
      {"GET", "/api/v1/tickets/{id}", Role::viewer, ticket},
      {"GET", "/api/v1/exhibits", Role::viewer, saved_evidence, {"after", "limit", "order", "node"}},
      {"GET", "/api/v1/exhibits/{id}", Role::viewer, read_saved_evidence},
      {"GET", "/api/v1/outbox", Role::operator_, outbox, {"after", "limit", "order", "state"}},
      {"GET", "/api/v1/mutes", Role::viewer, mutes},
      {"GET", "/api/v1/breakers", Role::viewer, breakers, {"after", "limit", "order", "state"}},
      {"GET", "/api/v1/suspensions", Role::viewer, suspensions},
      {"GET", "/api/v1/trust", Role::viewer, trust},
      {"GET", "/api/v1/lemons", Role::viewer, lemons},
      {"GET", "/api/v1/inventory", Role::viewer, inventory, {"after", "limit"}},
  };
}

}  // namespace gpumend
