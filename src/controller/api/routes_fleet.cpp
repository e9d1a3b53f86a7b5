// Routes for commands about the fleet or a part of it.

#include "codec/model_fields.h"
#include "controller/api/typed_route.h"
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
  field.required("for", value.length, "Such as 2h; 0 ends the mute");
  field("expect", value.expect, "Refused if a mute that is in force ends at another time");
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
  field("scope", value.scope, "By default the fleet");
  field("expect", value.expect, "Refused if the scope has an order of this kind that is not among these");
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

struct ImportReply {
  std::uint64_t nodes = 0;
  std::vector<std::string> notes;
};
template <class Visitor>
void fields(Visitor& field, ImportReply& value) {
  field("nodes", value.nodes);
  field("notes", value.notes, "How each column was taken");
}

ApiReply<Mute> mute_signature(const ApiCall& call, const MuteBody& body) {
  const auto length = parse_duration(body.length);
  if (!length) return api_error(400, "for: " + length.error().message);
  const auto done = call.controller->apply(event::MuteSignature{body.name, *length, body.actor(), body.expect});
  if (!done) return api_error(done.error());
  return Mute{body.name, call.controller->now() + *length, body.actor().actor, body.reason};
}

ApiReply<Suspension> start_suspension(const ApiCall& call, const SuspendBody& body) {
  event::Suspend suspend{body.kind, body.scope, body.from, std::nullopt, body.actor(), body.expect};
  if (body.length) {
    const auto length = parse_duration(*body.length);
    if (!length) return api_error(400, "for: " + length.error().message);
    suspend.length = *length;
  }
  if (const auto done = call.controller->apply(suspend); !done) return api_error(done.error());
  const auto all = call.controller->engine().suspensions(call.controller->now());
  if (all.empty()) return api_error(503, "the command could not be stored");
  return all.back();
}

ApiReply<OkReply> end_suspension(const ApiCall& call, const ScopeBody& body) {
  return apply_event(call, event::Resume{body.kind, body.scope, body.actor(), body.expect});
}

ApiReply<OkReply> close_breaker(const ApiCall& call, const CommandBody& body) {
  return apply_event(call, event::CloseBreaker{call.name, body.actor()});
}

ApiReply<OkReply> reload_config(const ApiCall& call, const ReloadBody& body) {
  if (const auto done = call.controller->reload(body.actor().actor, body.force); !done)
    return api_error(400, done.error().message);
  return OkReply{};
}

ApiReply<OkReply> resend_message(const ApiCall& call, const CommandBody&) {
  const std::uint64_t id = to_number<std::uint32_t>(call.name).value_or(0);
  const auto page = call.controller->store().deliveries({.after = std::max<std::uint64_t>(id, 1) - 1, .limit = 1});
  if (!page) return api_error(503, page.error().message);
  if (page->empty() || page->front().id != id) return api_error(404, "there is no such message");
  if (page->front().state != DeliveryState::failed)
    return api_error(409, fmt::format("message {} is {}", id, page->front().state));
  call.controller->resend(page->front());
  return OkReply{};
}

// Returns a note for each policy override that matches no node yet. It fails if an override would lose its last node,
// as loading an inventory file does, because nodes that were meant to have a gentler policy would silently get the
// fleet's.
Result<std::vector<std::string>> check_import(const Settings& settings, const Inventory& rows, bool replace) {
  if (const auto valid = replace ? Result<>() : check_merged(*settings.inventory, rows); !valid)
    return fail("together with the rows that are there: {}", valid.error().message);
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

ApiReply<ImportReply> import_inventory(const ApiCall& call, const CsvBody& body) {
  const auto query = call.query.find("replace");
  const bool replace = query != call.query.end();
  if (replace && query->second != "true") return api_error(400, "replace: expected true");
  auto table = read_inventory_table({"the table", std::string(body.text)});
  if (!table) return api_error(400, table.error().message);
  if (!call.controller->config().has_inventory_file) {
    const auto notes = check_import(call.controller->engine().settings(), table->nodes, replace);
    if (!notes) return api_error(409, notes.error().message);
    table->notes.insert(table->notes.end(), notes->begin(), notes->end());
  }
  const std::size_t count = table->nodes.size();
  const auto done = call.controller->import_inventory(std::move(table->nodes), replace, call.caller.name);
  if (!done) return api_error(409, done.error().message);
  for (const std::string& note : table->notes) log_info("Imported into the inventory. " + note);
  return ImportReply{count, table->notes};
}

}  // namespace

std::vector<Route> fleet_routes() {
  return {
      post_route("/api/v1/mutes", Role::operator_, mute_signature, "Mute a signature"),
      post_route("/api/v1/suspensions", Role::operator_, start_suspension,
                 "Order an exclusion, a maintenance window or a pause"),
      post_route("/api/v1/suspensions/end", Role::operator_, end_suspension,
                 "End an exclusion, a maintenance window or a pause"),
      post_route("/api/v1/breakers/{id}/close", Role::operator_, close_breaker,
                 "Close a breaker, by its id or its scope"),
      post_route("/api/v1/outbox/{id}/resend", Role::operator_, resend_message,
                 "Try a message that was given up once more", {param::id}),
      post_route("/api/v1/reload", Role::admin, reload_config,
                 "Read the configuration again; a wrong one gets 400 and changes nothing"),
      post_route("/api/v1/inventory", Role::admin, import_inventory, "Add or replace rows",
                 {{"replace", "With 'true', rows that the table does not have are dropped"}}),
  };
}

}  // namespace gpumend
