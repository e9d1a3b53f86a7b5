// Commands about one node, repair or ticket.

#include "controller/api/command_body.h"

namespace gpumend {
namespace {

struct ReleaseBody : CommandBody {
  bool force = false;
  std::optional<std::string> revision;
};
template <class Visitor>
void fields(Visitor& field, ReleaseBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("force", value.force);
  field("revision", value.revision);
}

// Of a command that starts an action.
struct ActionBody : CommandBody {
  event::Acknowledged acknowledged;
};
template <class Visitor>
void fields(Visitor& field, ActionBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("confirm", value.acknowledged.phrase);
  field("cancel_ticket", value.acknowledged.ticket);
}

struct RepairBody : ActionBody {
  Action action = Action::none;
  bool overrides = false;
  std::optional<std::string> revision;
};
template <class Visitor>
void fields(Visitor& field, RepairBody& value) {
  fields(field, static_cast<ActionBody&>(value));
  field.required("action", value.action);
  field("override", value.overrides);
  field("revision", value.revision);
}

struct ApproveBody : ActionBody {
  std::optional<Action> action;
  std::optional<Action> expect;
};
template <class Visitor>
void fields(Visitor& field, ApproveBody& value) {
  fields(field, static_cast<ActionBody&>(value));
  field("action", value.action);
  field("expect", value.expect);
}

struct RejectBody : CommandBody {
  std::optional<Action> expect;
};
template <class Visitor>
void fields(Visitor& field, RejectBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("expect", value.expect);
}

// A client can ask its user for the phrase, and try again.
Response refusal_to_act(const Refusal& refusal) {
  if (refusal.confirm.empty()) return refusal_response(refusal);
  return {409, codec::dump({{"error", printable(refusal.message)},
                            {"code", name_of(ErrorCode::conflict)},
                            {"confirm", refusal.confirm}})};
}

// Answers with the node as it then is.
template <class Body, class Make>
auto on_node(Make make) {
  return with_body<Body>([make](const ApiCall& call, const Body& body) {
    const auto node = NodeName::parse(call.name);
    if (!node) return error_response(400, node.error().message);
    if (const auto done = call.controller->apply(make(*node, body)); !done) return refusal_to_act(done.error());
    return Response{200, codec::encode(call.controller->engine().summary(*node, call.controller->now()))};
  });
}

// Answers with the node as it then is, and the faults that this dismissed.
Response release_node(const ApiCall& call, const ReleaseBody& body) {
  const auto node = NodeName::parse(call.name);
  if (!node) return error_response(400, node.error().message);
  const Engine& engine = call.controller->engine();
  const NodeRecord* record = engine.find(*node);
  const OpenFaults before = record != nullptr ? record->faults : OpenFaults();
  const auto done = call.controller->apply(event::Release{*node, body.force, body.signature(), body.revision});
  if (!done) return refusal_to_act(done.error());

  codec::Json answer = codec::to_json(engine.summary(*node, call.controller->now()));
  codec::Json& dismissed = answer["dismissed"] = codec::Json::array();
  for (const OpenFault& fault : before) {
    const Diagnosis& diagnosis = fault.diagnosis;
    const auto still_stands = [&](const OpenFault& each) { return each.stands() && each.is(diagnosis); };
    if (fault.stands() && std::ranges::none_of(record->faults, still_stands))
      dismissed.push_back(fmt::format("{} [{}]", diagnosis.summary, diagnosis.signature));
  }
  return {200, codec::dump(answer)};
}

// Answers with the repair or ticket as it then is.
template <class Body, class Record, class Make>
auto on_record(Result<std::vector<Record>> (Store::*read)(const Query&), Make make) {
  return with_body<Body>([read, make](const ApiCall& call, const Body& body) {
    const auto id = to_number<std::int64_t>(call.name);
    if (!id || *id < 1) return error_response(400, fmt::format("'{}' is not an id", printable(call.name, 60)));
    const auto wanted = static_cast<std::uint64_t>(*id);
    const auto done = call.controller->apply(make(wanted, body));
    const auto page = (call.controller->store().*read)({.after = wanted - 1, .limit = 1});
    const bool stored = page && !page->empty();
    if (done)
      return stored ? Response{200, codec::encode(page->front())} : error_response(503, "the store cannot be read");
    std::string ending;
    if constexpr (std::is_same_v<Record, Repair>) {
      if (stored && page->front().ended) ending = fmt::format(" ({}: {})", page->front().state, page->front().outcome);
    }
    return refusal_to_act({done.error().kind, done.error().message + ending, done.error().confirm});
  });
}

}  // namespace

std::vector<Route> command_routes() {
  return {
      {"POST", "/api/v1/repairs/{id}/approve", Role::operator_,
       on_record<ApproveBody>(&Store::repairs,
                              [](auto id, const auto& body) {
                                return event::Approve{id, body.signature(), body.action, body.expect,
                                                      body.acknowledged};
                              })},
      {"POST", "/api/v1/repairs/{id}/reject", Role::operator_,
       on_record<RejectBody>(
           &Store::repairs,
           [](auto id, const auto& body) { return event::Reject{id, body.signature(), body.expect}; })},
      {"POST", "/api/v1/tickets/{id}/done", Role::technician,
       on_record<CommandBody>(&Store::tickets,
                              [](auto id, const auto& body) { return event::FinishTicket{id, body.signature()}; })},
      {"POST", "/api/v1/nodes/{node}/release", Role::operator_, with_body<ReleaseBody>(release_node)},
      {"POST", "/api/v1/nodes/{node}/repair", Role::operator_,
       on_node<RepairBody>([](const auto& node, const auto& body) {
         return event::ChooseRepair{node,           body.action,       body.signature(),
                                    body.overrides, body.acknowledged, body.revision};
       })},
      {"POST", "/api/v1/nodes/{node}/retire", Role::admin,
       on_node<CommandBody>([](const auto& node, const auto& body) { return event::Retire{node, body.signature()}; })},
      {"POST", "/api/v1/nodes/{node}/reenrol", Role::admin,
       on_node<CommandBody>(
           [](const auto& node, const auto& body) { return event::AllowEnrolment{node, body.signature()}; })},
  };
}

}  // namespace gpumend
