#include "server/route.h"
#include "wire/model_fields.h"

namespace gpumend {
namespace {

// Every command may say who gave it and why. The name is the caller's own word, so the token's stays beside it.
struct Signed {
  std::string by;
  std::string reason;

  [[nodiscard]] event::By signature() const { return {by.empty() ? "admin" : "admin:" + printable(by, 64), reason}; }
};
struct ReleaseBody : Signed {
  bool force = false;
};
struct RepairBody : Signed {
  Action action = Action::none;
};
struct MuteBody : Signed {
  std::string name;
  std::string length;
};

template <class Visitor>
void fields(Visitor& field, Signed& value) {
  field("by", value.by);
  field("reason", value.reason);
}
template <class Visitor>
void fields(Visitor& field, ReleaseBody& value) {
  fields(field, static_cast<Signed&>(value));
  field("force", value.force);
}
template <class Visitor>
void fields(Visitor& field, RepairBody& value) {
  fields(field, static_cast<Signed&>(value));
  field.required("action", value.action);
}
template <class Visitor>
void fields(Visitor& field, MuteBody& value) {
  fields(field, static_cast<Signed&>(value));
  field.required("signature", value.name);
  field.required("for", value.length);
}

template <class Body>
Result<Body> body_of(const ApiCall& call) {
  return wire::decode<Body>(trim(call.body).empty() ? "{}" : call.body, wire::Trust::command);
}

// Answers with the node as it then is.
template <class Body, class Make>
auto on_node(Make make) {
  return [make](const ApiCall& call) {
    const auto body = body_of<Body>(call);
    if (!body) return error_response(400, body.error().message);
    const auto node = NodeName::parse(call.name);
    if (!node) return error_response(400, node.error().message);
    if (const auto done = call.controller->apply(make(*node, *body)); !done) return refusal_response(done.error());
    return Response{200, wire::encode(call.controller->engine().summary(*node, call.controller->now()))};
  };
}

// Answers with the repair or ticket as it then is.
template <class Command, class Record>
auto on_record(Result<std::vector<Record>> (Store::*read)(const Query&)) {
  return [read](const ApiCall& call) {
    const auto body = body_of<Signed>(call);
    if (!body) return error_response(400, body.error().message);
    const auto id = to_number<std::uint64_t>(call.name);
    if (!id) return error_response(400, fmt::format("'{}' is not an id", printable(call.name, 60)));
    if (const auto done = call.controller->apply(Command{*id, body->signature()}); !done) {
      return refusal_response(done.error());
    }
    const auto page = (call.controller->store().*read)({.after = *id - 1, .limit = 1});
    if (!page || page->empty()) return error_response(503, "the store cannot be read");
    return Response{200, wire::encode(page->front())};
  };
}

Response mute(const ApiCall& call) {
  const auto body = body_of<MuteBody>(call);
  if (!body) return error_response(400, body.error().message);
  const auto length = parse_duration(body->length);
  if (!length) return error_response(400, "for: " + length.error().message);
  if (const auto done = call.controller->apply(event::MuteSignature{body->name, *length, body->signature()}); !done) {
    return refusal_response(done.error());
  }
  const Mute result{body->name, call.controller->now() + *length, body->signature().actor, body->reason};
  return {200, wire::encode(result)};
}

}  // namespace

std::vector<Route> command_routes() {
  return {
      {"POST", "/api/v1/repairs/{id}/approve", Role::admin, on_record<event::Approve>(&Store::repairs)},
      {"POST", "/api/v1/repairs/{id}/reject", Role::admin, on_record<event::Reject>(&Store::repairs)},
      {"POST", "/api/v1/tickets/{id}/done", Role::admin, on_record<event::FinishTicket>(&Store::tickets)},
      {"POST", "/api/v1/nodes/{node}/release", Role::admin,
       on_node<ReleaseBody>(
           [](const auto& node, const auto& body) { return event::Release{node, body.force, body.signature()}; })},
      {"POST", "/api/v1/nodes/{node}/repair", Role::admin, on_node<RepairBody>([](const auto& node, const auto& body) {
         return event::ChooseRepair{node, body.action, body.signature()};
       })},
      {"POST", "/api/v1/nodes/{node}/reenrol", Role::admin, on_node<Signed>([](const auto& node, const auto& body) {
         return event::AllowEnrolment{node, body.signature()};
       })},
      {"POST", "/api/v1/mutes", Role::admin, mute},
  };
}

}  // namespace gpumend
