// Routes that list or show stored records.

#include "codec/model_fields.h"
#include "controller/api/typed_route.h"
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
  static constexpr auto kinds = words("node", "part");
  field("kind", value.kind, {"", kinds});
  field("name", value.name);
  field("summary", value.summary);
  field("evidence", value.evidence);
}

namespace {

template <class T>
ApiReply<std::vector<T>> stored_page(const ApiCall& call, Result<std::vector<T>> (Store::*read)(const Query&),
                                     std::span<const std::string_view> states = {}) {
  auto query = read_query(call, states);
  if (!query) return api_error(400, query.error().message);
  const auto name = NodeName::parse(query->node);
  if (!query->node.empty() && (!name || !call.controller->engine().why(*name, call.controller->now())))
    return no_such_node(query->node);
  if (const NodeRecord* node = name ? call.controller->engine().find(*name) : nullptr)
    query->former_names = node->membership.former_names;
  return stored_reply((call.controller->store().*read)(*query));
}

ApiReply<std::vector<NodeSummary>> list_nodes(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return api_error(400, limit.error().message);
  const std::string after = parameter(call, "after");
  if (const auto name = NodeName::parse(after); !after.empty() && !name) return api_error(400, name.error().message);
  const auto all = read_flag(call, "all");
  if (!all) return api_error(400, all.error().message);
  return call.controller->engine().summaries(after, *limit, *all, call.controller->now());
}

ApiReply<NodeSummary> show_node(const ApiCall& call) {
  const auto node = NodeName::parse(call.name);
  const auto summary = node ? call.controller->engine().summary(*node, call.controller->now()) : std::nullopt;
  if (!summary) return no_such_node(call.name);
  return *summary;
}

ApiReply<std::vector<HistoryEntry>> list_history(const ApiCall& call) { return stored_page(call, &Store::history); }

ApiReply<std::vector<Repair>> list_repairs(const ApiCall& call) {
  return stored_page(call, &Store::repairs, names_of(RepairState{}));
}

ApiReply<std::vector<Ticket>> list_tickets(const ApiCall& call) {
  return stored_page(call, &Store::tickets, names_of(TicketState{}));
}

ApiReply<Ticket> show_ticket(const ApiCall& call) {
  const std::uint64_t id = to_number<std::uint32_t>(call.name).value_or(0);
  const auto page = call.controller->store().tickets({.after = std::max<std::uint64_t>(id, 1) - 1, .limit = 1});
  if (!page) return api_error(503, page.error().message);
  if (page->empty() || page->front().id != id)
    return api_error(404, fmt::format("there is no ticket {}", printable(call.name, 60)));
  return page->front();
}

ApiReply<std::vector<SavedEvidence>> list_saved_evidence(const ApiCall& call) {
  return stored_page(call, &Store::saved_evidence);
}

ApiReply<SavedEvidence> show_saved_evidence(const ApiCall& call) {
  const auto found = call.controller->store().evidence_file(to_number<std::uint64_t>(call.name).value_or(0));
  if (!found) return api_error(503, found.error().message);
  const std::optional<SavedEvidence>& evidence = *found;
  if (!evidence) return api_error(404, fmt::format("no evidence has the id {}", printable(call.name, 60)));
  return *evidence;
}

ApiReply<std::vector<Delivery>> list_outbox(const ApiCall& call) {
  return stored_page(call, &Store::deliveries, names_of(DeliveryState{}));
}

ApiReply<std::vector<Mute>> list_mutes(const ApiCall& call) {
  return call.controller->engine().mutes(call.controller->now());
}

ApiReply<std::vector<Breaker>> list_breakers(const ApiCall& call) {
  return stored_page(call, &Store::breakers, names_of(BreakerState{}));
}

ApiReply<std::vector<Suspension>> list_suspensions(const ApiCall& call) {
  return call.controller->engine().suspensions(call.controller->now());
}

ApiReply<std::vector<Trust>> list_trust(const ApiCall& call) { return call.controller->engine().trust(); }

ApiReply<std::vector<Lemon>> list_lemons(const ApiCall& call) {
  using Lemons = std::vector<Lemon>;
  const Engine& engine = call.controller->engine();
  const Time now = call.controller->now();
  Duration window = engine.settings().policy.lemon.window;
  for (const PolicyOverride& group : engine.settings().overrides) window = std::max(window, group.policy.lemon.window);
  // The engine cannot be asked from another thread, so each node's policy is found from copies.
  std::vector<Placement> places = engine.settings().overrides.empty() ? std::vector<Placement>() : engine.places();
  return read_later<Lemons>(
      call, [settings = engine.settings(), places = std::move(places), now, window](Store& store) -> Result<Lemons> {
        const auto faults = store.faults_since(now - window);
        if (!faults) return failure(faults);
        const auto bursts = store.breakers({.limit = std::numeric_limits<std::int64_t>::max()});
        if (!bursts) return failure(bursts);
        const auto policy_of = [&](const NodeName& node) -> const Policy& {
          const auto row = std::ranges::lower_bound(places, node, {}, &Placement::node);
          const Placement place = row == places.end() || row->node != node ? Placement{.node = node} : *row;
          const auto group =
              std::ranges::find_if(settings.overrides, [&](const auto& each) { return each.fits(place); });
          return group == settings.overrides.end() ? settings.policy : group->policy;
        };
        return find_lemons(*faults, *bursts, policy_of, now);
      });
}

ApiReply<std::vector<Placement>> list_inventory(const ApiCall& call) {
  const auto limit = read_limit(call);
  if (!limit) return api_error(400, limit.error().message);
  const Inventory& all = *call.controller->engine().settings().inventory;
  std::vector<Placement> page;
  for (auto at = all.upper_bound(NodeName::parse(parameter(call, "after")).value_or(NodeName()));
       at != all.end() && page.size() < *limit; ++at) {
    page.push_back(at->second);
  }
  return page;
}

}  // namespace

std::vector<Route> list_routes() {
  return {
      get_route("/api/v1/nodes", Role::viewer, list_nodes, "Nodes by name",
                {param::after_name,
                 param::limit,
                 {"all", "Also those that are powered down, deleted or removed", param::Type::boolean}}),
      get_route("/api/v1/nodes/{node}", Role::viewer, show_node, "One node"),
      get_route("/api/v1/history", Role::viewer, list_history, "History, oldest first",
                {param::after_id,
                 param::limit,
                 param::order,
                 param::node,
                 {"serial", "Only the part with this serial number, on whatever node"}}),
      get_route("/api/v1/repairs", Role::viewer, list_repairs, "Repairs, oldest first",
                {param::after_id, param::limit, param::order, param::node, param::state<RepairState>}),
      get_route("/api/v1/tickets", Role::viewer, list_tickets, "Tickets, oldest first",
                {param::after_id, param::limit, param::order, param::node, param::state<TicketState>}),
      get_route("/api/v1/tickets/{id}", Role::viewer, show_ticket, "One ticket", {param::id}),
      get_route("/api/v1/exhibits", Role::viewer, list_saved_evidence,
                "Evidence saved before repairs, without its text",
                {param::after_id, param::limit, param::order, param::node}),
      get_route("/api/v1/exhibits/{id}", Role::viewer, show_saved_evidence, "One piece of saved evidence", {param::id}),
      get_route("/api/v1/outbox", Role::operator_, list_outbox, "Messages to outside systems, oldest first",
                {param::after_id, param::limit, param::order, param::state<DeliveryState>}),
      get_route("/api/v1/mutes", Role::viewer, list_mutes, "Mutes in force"),
      get_route("/api/v1/breakers", Role::viewer, list_breakers, "Breakers, oldest first",
                {param::after_id, param::limit, param::order, param::state<BreakerState>}),
      get_route("/api/v1/suspensions", Role::viewer, list_suspensions, "Exclusions, maintenance windows and the pause"),
      get_route("/api/v1/trust", Role::viewer, list_trust, "Each signature's and action's record"),
      get_route("/api/v1/lemons", Role::viewer, list_lemons, "Nodes and parts that keep failing"),
      get_route("/api/v1/inventory", Role::viewer, list_inventory, "The inventory by node",
                {param::after_name, param::limit}),
  };
}

}  // namespace gpumend
