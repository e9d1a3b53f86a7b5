// Commands about the fleet or a part of it.

#include "controller/api/command_body.h"
#include "inventory/checks.h"
#include "inventory/csv.h"
#include "policy/reader.h"

namespace gpumend {
namespace {

struct MuteBody : CommandBody {
  std::string name;
  std::string length;
  std::optional<Time> expect;
};
template <class Visitor>
void fields(Visitor& field, MuteBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("signature", value.name);
  field.required("for", value.length);
  field("expect", value.expect);
}

struct ScopeBody : CommandBody {
  SuspensionKind kind = SuspensionKind::pause;
  std::string scope = "fleet";
  std::optional<std::vector<Suspension>> expect;
};
template <class Visitor>
void fields(Visitor& field, ScopeBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("kind", value.kind);
  field("scope", value.scope);
  field("expect", value.expect);
}

struct SuspendBody : ScopeBody {
  std::optional<Time> from;
  std::optional<std::string> length;
};
template <class Visitor>
void fields(Visitor& field, SuspendBody& value) {
  fields(field, static_cast<ScopeBody&>(value));
  field("from", value.from);
  field("for", value.length);
}

struct ReloadBody : CommandBody {
  bool force = false;
};
template <class Visitor>
void fields(Visitor& field, ReloadBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("force", value.force);
}

Response applied(const ApiCall& call, const Event& event) {
  const auto done = call.controller->apply(event);
  return done ? ok_response() : refusal_response(done.error());
}

Response mute(const ApiCall& call, const MuteBody& body) {
  const auto length = parse_duration(body.length);
  if (!length) return error_response(400, "for: " + length.error().message);
  Response response = applied(call, event::MuteSignature{body.name, *length, body.signature(), body.expect});
  if (response.status != 200) return response;
  return {200, codec::encode(Mute{body.name, call.controller->now() + *length, body.signature().actor, body.reason})};
}

Response suspend(const ApiCall& call, const SuspendBody& body) {
  event::Suspend order{body.kind, body.scope, body.from, std::nullopt, body.signature(), body.expect};
  if (body.length) {
    const auto length = parse_duration(*body.length);
    if (!length) return error_response(400, "for: " + length.error().message);
    order.length = *length;
  }
  Response response = applied(call, order);
  const auto all = call.controller->engine().suspensions(call.controller->now());
  return response.status != 200 || all.empty() ? response : Response{200, codec::encode(all.back())};
}

Response resume(const ApiCall& call, const ScopeBody& body) {
  return applied(call, event::Resume{body.kind, body.scope, body.signature(), body.expect});
}

Response close(const ApiCall& call, const CommandBody& body) {
  return applied(call, event::CloseBreaker{call.name, body.signature()});
}

Response reload(const ApiCall& call, const ReloadBody& body) {
  const auto done = call.controller->reload(body.signature().actor, body.force);
  return done ? ok_response() : error_response(400, done.error().message);
}

Response resend(const ApiCall& call, const CommandBody&) {
  const std::uint64_t id = to_number<std::uint32_t>(call.name).value_or(0);
  const auto page = call.controller->store().deliveries({.after = std::max<std::uint64_t>(id, 1) - 1, .limit = 1});
  if (!page) return error_response(503, page.error().message);
  if (page->empty() || page->front().id != id) return error_response(404, "there is no such message");
  if (page->front().state != DeliveryState::failed)
    return error_response(409, fmt::format("message {} is {}", id, page->front().state));
  call.controller->resend(page->front());
  return ok_response();
}

// Returns a note for each override that fits no node yet. One that would lose its last node is refused, as it is
// with an inventory's file: nodes that were meant to get a gentler policy would silently get the fleet's.
Result<std::vector<std::string>> check_import(const Settings& settings, const Inventory& rows, bool replace) {
  if (const auto sound = replace ? Result<>() : check_merged(*settings.inventory, rows); !sound)
    return fail("together with the rows that are there: {}", sound.error().message);
  std::vector<std::string> notes;
  for (const PolicyOverride& group : settings.overrides) {
    const auto fits = [&](const auto& row) { return group.fits(row.second); };
    const auto stays = [&](const auto& row) { return !replace && fits(row) && !rows.contains(row.first); };
    if (std::ranges::any_of(rows, fits) || std::ranges::any_of(*settings.inventory, stays)) continue;
    if (std::ranges::any_of(*settings.inventory, fits))
      return fail("no node would be left with {}, which a policy override names; change the table or the override",
                  group.name);
    notes.push_back(fmt::format("No node has {} yet, so that policy override applies to none.", group.name));
  }
  return check_near_misses(settings.overrides, rows).map([&] { return notes; });
}

// The body is the table itself.
Response import_inventory(const ApiCall& call) {
  const auto query = call.query.find("replace");
  const bool replace = query != call.query.end();
  if (replace && query->second != "true") return error_response(400, "replace: expected true");
  auto table = read_inventory_table({"the table", std::string(call.body)});
  if (!table) return error_response(400, table.error().message);
  if (!call.controller->config().has_inventory_file) {
    const auto notes = check_import(call.controller->engine().settings(), table->nodes, replace);
    if (!notes) return error_response(409, notes.error().message);
    table->notes.insert(table->notes.end(), notes->begin(), notes->end());
  }
  const std::size_t count = table->nodes.size();
  const auto done = call.controller->import_inventory(std::move(table->nodes), replace, call.caller.name);
  if (!done) return error_response(409, done.error().message);
  for (const std::string& note : table->notes) log_info("Imported into the inventory. " + note);
  return {200, codec::dump({{"nodes", count}, {"notes", table->notes}})};
}

}  // namespace

std::vector<Route> fleet_routes() {
  return {
      {"POST", "/api/v1/mutes", Role::operator_, with_body<MuteBody>(mute)},
      {"POST", "/api/v1/suspensions", Role::operator_, with_body<SuspendBody>(suspend)},
      {"POST", "/api/v1/suspensions/end", Role::operator_, with_body<ScopeBody>(resume)},
      {"POST", "/api/v1/breakers/{id}/close", Role::operator_, with_body<CommandBody>(close)},
      {"POST", "/api/v1/outbox/{id}/resend", Role::operator_, with_body<CommandBody>(resend)},
      {"POST", "/api/v1/reload", Role::admin, with_body<ReloadBody>(reload)},
      {"POST", "/api/v1/inventory", Role::admin, import_inventory, {"replace"}},
  };
}

}  // namespace gpumend
