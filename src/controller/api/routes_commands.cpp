// Routes for commands about one node, repair or ticket.

#include "codec/model_fields.h"
#include "controller/api/typed_route.h"
#include "platform/secret.h"

namespace gpumend {
namespace {

constexpr const char* revision_doc = "From the node's explanation; refused if that has changed";
constexpr const char* expect_doc = "Refused unless the repair is still this action, and still waits for an answer";

struct ReleaseBody : CommandBody {
  bool force = false;
  std::optional<std::string> revision;
};
template <class Visitor>
void fields(Visitor& field, ReleaseBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("force", value.force);
  field("revision", value.revision, revision_doc);
}

// The keys of every command that starts an action.
struct ActionBody : CommandBody {
  event::Acknowledged acknowledged;
};
template <class Visitor>
void fields(Visitor& field, ActionBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("confirm", value.acknowledged.phrase,
        "'wipe NODE', for an action that loses data. A 409 that lacks only this has it too");
  field("cancel_ticket", value.acknowledged.ticket, "The node's open ticket, once nobody is known to be working on it");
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
  field("revision", value.revision, revision_doc);
}

struct ApproveBody : ActionBody {
  std::optional<Action> action;
  std::optional<Action> expect;
};
template <class Visitor>
void fields(Visitor& field, ApproveBody& value) {
  fields(field, static_cast<ActionBody&>(value));
  field("action", value.action);
  field("expect", value.expect, expect_doc);
}

struct RejectBody : CommandBody {
  std::optional<Action> expect;
};
template <class Visitor>
void fields(Visitor& field, RejectBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field("expect", value.expect, expect_doc);
}

struct RenameBody : CommandBody {
  NodeName name;
};
template <class Visitor>
void fields(Visitor& field, RenameBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("name", value.name, "The new name");
}

struct ReleasedNode {
  NodeSummary node;
  std::vector<std::string> dismissed;
};
template <class Visitor>
void fields(Visitor& field, ReleasedNode& value) {
  fields(field, value.node);
  field("dismissed", value.dismissed, "The faults that the release dismissed");
}

ApiError command_not_stored() { return api_error(503, "the command could not be stored"); }

// Applies the event that `make_event` makes for the node in the path, and replies with the node's new state.
ApiReply<NodeSummary> apply_to_node(const ApiCall& call, const std::function<Event(const NodeName&)>& make_event) {
  const auto node = NodeName::parse(call.name);
  if (!node) return api_error(400, node.error().message);
  if (const auto done = call.controller->apply(make_event(*node)); !done) return api_error(done.error());
  const auto summary = call.controller->engine().summary(*node, call.controller->now());
  if (!summary) return command_not_stored();
  return *summary;
}

// Applies the event that `make_event` makes for the id in the path, and replies with that repair's or ticket's new
// state.
template <class Record>
ApiReply<Record> apply_to_record(const ApiCall& call, Result<std::vector<Record>> (Store::*read)(const Query&),
                                 const std::function<Event(std::uint64_t)>& make_event) {
  const auto id = read_id(call.name);
  if (!id) return api_error(400, id.error().message);
  const auto done = call.controller->apply(make_event(*id));
  const auto page = (call.controller->store().*read)({.after = *id - 1, .limit = 1});
  const bool stored = page && !page->empty();
  if (done && !stored) return api_error(503, "the store cannot be read");
  if (done) return page->front();
  if constexpr (std::is_same_v<Record, Repair>) {
    if (stored && page->front().ended) {
      Refusal refusal = done.error();
      refusal.message += fmt::format(" ({}: {})", page->front().state, page->front().outcome);
      return api_error(refusal);
    }
  }
  return api_error(done.error());
}

ApiReply<Repair> approve_repair(const ApiCall& call, const ApproveBody& body) {
  return apply_to_record(call, &Store::repairs, [&](std::uint64_t id) {
    return event::Approve{id, body.actor(), body.action, body.expect, body.acknowledged};
  });
}

ApiReply<Repair> reject_repair(const ApiCall& call, const RejectBody& body) {
  return apply_to_record(call, &Store::repairs,
                         [&](std::uint64_t id) { return event::Reject{id, body.actor(), body.expect}; });
}

ApiReply<Ticket> finish_ticket(const ApiCall& call, const CommandBody& body) {
  return apply_to_record(call, &Store::tickets,
                         [&](std::uint64_t id) { return event::FinishTicket{id, body.actor()}; });
}

ApiReply<ReleasedNode> release_node(const ApiCall& call, const ReleaseBody& body) {
  const auto node = NodeName::parse(call.name);
  if (!node) return api_error(400, node.error().message);
  const Engine& engine = call.controller->engine();
  const NodeRecord* record = engine.find(*node);
  const OpenFaults before = record != nullptr ? record->faults : OpenFaults();
  const auto done = call.controller->apply(event::Release{*node, body.force, body.actor(), body.revision});
  if (!done) return api_error(done.error());
  const auto summary = engine.summary(*node, call.controller->now());
  if (!summary) return command_not_stored();

  ReleasedNode reply{*summary};
  for (const OpenFault& fault : before) {
    const Diagnosis& diagnosis = fault.diagnosis;
    const auto still_stands = [&](const OpenFault& each) { return each.stands() && each.is(diagnosis); };
    if (fault.stands() && std::ranges::none_of(record->faults, still_stands))
      reply.dismissed.push_back(fmt::format("{} [{}]", diagnosis.summary, diagnosis.signature));
  }
  return reply;
}

ApiReply<NodeSummary> repair_node(const ApiCall& call, const RepairBody& body) {
  return apply_to_node(call, [&](const NodeName& node) {
    return event::ChooseRepair{node, body.action, body.actor(), body.overrides, body.acknowledged, body.revision};
  });
}

ApiReply<NodeSummary> retire_node(const ApiCall& call, const CommandBody& body) {
  return apply_to_node(call, [&](const NodeName& node) { return event::Retire{node, body.actor()}; });
}

// Removes the node in the path, or renames it. Its name then gets a credential that nobody knows.
ApiReply<NodeSummary> take_name_away(const ApiCall& call, const event::Actor& by,
                                     const std::optional<NodeName>& new_name) {
  const auto node = NodeName::parse(call.name);
  if (!node) return api_error(400, node.error().message);
  const auto secret = new_secret();
  if (!secret) return api_error(503, secret.error().message);
  const Event event = new_name ? Event(event::Rename{*node, *new_name, by}) : event::Remove{*node, by};
  if (const auto done = call.controller->apply(event); !done) return api_error(done.error());
  call.controller->set_credential(*node, digest(*secret));
  const auto summary = call.controller->engine().summary(new_name.value_or(*node), call.controller->now());
  if (!summary) return command_not_stored();
  return *summary;
}

ApiReply<NodeSummary> remove_node(const ApiCall& call, const CommandBody& body) {
  return take_name_away(call, body.actor(), std::nullopt);
}

ApiReply<NodeSummary> rename_node(const ApiCall& call, const RenameBody& body) {
  return take_name_away(call, body.actor(), body.name);
}

ApiReply<NodeSummary> allow_enrolment(const ApiCall& call, const CommandBody& body) {
  return apply_to_node(call, [&](const NodeName& node) { return event::AllowEnrolment{node, body.actor()}; });
}

}  // namespace

std::vector<Route> command_routes() {
  return {
      post_route("/api/v1/repairs/{id}/approve", Role::operator_, approve_repair,
                 "Approve a repair; with 'action' it is cancelled for a new one", {param::id}),
      post_route("/api/v1/repairs/{id}/reject", Role::operator_, reject_repair, "Reject a repair", {param::id}),
      post_route("/api/v1/tickets/{id}/done", Role::technician, finish_ticket,
                 "Report the work done, which starts validation. Refused while a job runs on the machine", {param::id}),
      post_route("/api/v1/nodes/{node}/release", Role::operator_, release_node,
                 "Validate a node and return it to service"),
      post_route("/api/v1/nodes/{node}/repair", Role::operator_, repair_node, "Order a repair"),
      post_route("/api/v1/nodes/{node}/retire", Role::admin, retire_node, "Cordon a node for good; it needs a reason"),
      post_route("/api/v1/nodes/{node}/remove", Role::admin, remove_node,
                 "Stop watching a node, and end its credential. Its history and any cordon stay"),
      post_route("/api/v1/nodes/{node}/rename", Role::admin, rename_node,
                 "Give a node a new name, with its history, parts and open faults"),
      post_route("/api/v1/nodes/{node}/reenrol", Role::admin, allow_enrolment, "Let the node enrol once more"),
  };
}

}  // namespace gpumend
