// Routes that detectors and ticket trackers call.

#include "codec/model_fields.h"
#include "controller/api/typed_route.h"
#include "engine/requests.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr std::size_t max_reason = 500;
constexpr std::size_t max_key = 128;

struct RequestBody {
  std::string id;
  std::string repair;
  std::string reason;
  std::optional<PciAddress> gpu;
};
template <class Visitor>
void fields(Visitor& field, RequestBody& value) {
  field.required("id", value.id);
  field.required("repair", value.repair, "An action or a signature");
  field.required("reason", value.reason);
  field("gpu", value.gpu, "A PCI address");
}

struct WithdrawalBody {
  std::string id;
};
template <class Visitor>
void fields(Visitor& field, WithdrawalBody& value) {
  field.required("id", value.id);
}

struct Alert {
  std::string status;
  std::string fingerprint;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
};
template <class Visitor>
void fields(Visitor& field, Alert& value) {
  static constexpr auto statuses = words("firing", "resolved");
  field.required("status", value.status, {"", statuses});
  field.required("fingerprint", value.fingerprint);
  field("labels", value.labels);
  field("annotations", value.annotations);
}

struct Alerts {
  std::vector<Alert> alerts;
};
template <class Visitor>
void fields(Visitor& field, Alerts& value) {
  field.required("alerts", value.alerts);
}

struct AlertsReply {
  std::uint64_t taken = 0;
  std::vector<std::string> skipped;
};
template <class Visitor>
void fields(Visitor& field, AlertsReply& value) {
  field("taken", value.taken);
  field("skipped", value.skipped);
}

const NodeRecord* node_named(const ApiCall& call, std::string_view name) {
  const auto node = NodeName::parse(name);
  return node ? call.controller->engine().find(*node) : nullptr;
}

ApiReply<std::vector<RepairRequest>> list_requests(const ApiCall& call) {
  const NodeRecord* node = node_named(call, call.name);
  if (node == nullptr) return no_such_node(call.name);
  std::vector<RepairRequest> all = node->requests;
  std::erase_if(all, [&](const RepairRequest& each) {
    return !is_person(call.caller.role) && each.detector != call.caller.name;
  });
  return all;
}

ApiReply<RepairRequest> request_repair(const ApiCall& call, const RequestBody& body) {
  const NodeRecord* node = node_named(call, call.name);
  if (node == nullptr) return no_such_node(call.name);
  if (body.id.empty() || body.id.size() > max_key)
    return api_error(400, fmt::format("id: expected 1 to {} characters", max_key));
  if (const auto asked = signature_asked(call.controller->catalog(), body.repair); !asked)
    return api_error(400, "repair: " + asked.error().message);
  const RepairRequest asked{
      call.caller.name, body.id, RequestChannel::call, body.repair, printable(body.reason, max_reason), body.gpu};
  std::ignore = call.controller->apply(event::Requested{node->name, asked});
  const auto taken = std::ranges::find_if(node->requests, [&](const RepairRequest& each) { return each.is(asked); });
  if (taken == node->requests.end()) return api_error(429, "the node has too many open requests");
  if (taken->asks != asked.asks) return api_error(409, "that id is of a request for " + taken->asks);
  return *taken;
}

ApiReply<OkReply> withdraw_request(const ApiCall& call, const WithdrawalBody& body) {
  const NodeRecord* node = node_named(call, call.name);
  if (node == nullptr) return no_such_node(call.name);
  std::ignore = call.controller->apply(event::RequestWithdrawn{node->name, {call.caller.name, body.id}});
  return OkReply{};
}

// Only the first of these labels that the alert has counts: a later one may name the exporter's pod, or a proxy.
Result<NodeName> alerted_node(const ApiCall& call, Alert& alert) {
  for (const char* label : {"node", "kubernetes_node", "Hostname", "hostname", "instance"}) {
    const std::string_view host = split(alert.labels[label], ':').front();
    if (host.empty()) continue;
    const NodeRecord* node = node_named(call, host);
    if (node == nullptr && !leading_number(host)) node = node_named(call, split(host, '.').front());
    if (node == nullptr) return fail("no node named {} has enrolled", printable(host, 100));
    return node->name;
  }
  return fail("it has no label 'node'");
}

Result<> take_alert(const ApiCall& call, Alert& alert) {
  RepairRequest asked{call.caller.name, printable(alert.fingerprint, max_key), RequestChannel::alert,
                      printable(alert.labels["gpumend_repair"], max_key), alert.labels["alertname"]};
  if (asked.asks.empty()) return fail("it has no label 'gpumend_repair'");
  const auto node = alerted_node(call, alert);
  if (!node) return failure(node);
  if (!alert.annotations["summary"].empty()) asked.reason += ": " + alert.annotations["summary"];
  asked.reason = printable(asked.reason, max_reason);
  if (const auto gpu = PciAddress::parse(alert.labels["pci_bus_id"])) asked.gpu = *gpu;
  if (alert.status != "firing" && alert.status != "resolved") return fail("it is neither firing nor resolved");
  std::ignore = alert.status == "firing" ? call.controller->apply(event::Requested{*node, asked})
                                         : call.controller->apply(event::RequestWithdrawn{*node, asked});
  return {};
}

// An alert that cannot be used is skipped. An error would make Alertmanager drop the others of its group.
ApiReply<AlertsReply> take_alerts(const ApiCall& call, PeerBody<Alerts>& body) {
  std::vector<std::string> skipped;
  for (Alert& alert : body.value.alerts) {
    if (const auto taken = take_alert(call, alert); !taken)
      skipped.push_back(fmt::format("{}: {}", printable(alert.labels["alertname"], 100), taken.error().message));
  }
  if (!skipped.empty())
    log_warning(fmt::format("skipped {} from {}, such as {}", counted(skipped.size(), "alert"), call.caller.name,
                            skipped.front()));
  return AlertsReply{body.value.alerts.size() - skipped.size(), skipped};
}

// Trackers send a body of their own, and may call more than once.
ApiReply<OkReply> take_closed_ticket(const ApiCall& call) {
  const auto id = to_number<std::uint32_t>(call.name);
  if (!id) return api_error(400, fmt::format("'{}' is not an id", printable(call.name, 60)));
  const auto done = call.controller->apply(event::FinishTicket{*id, {"tracker:" + call.caller.name, ""}, true});
  if (done) return OkReply{};
  const auto page = call.controller->store().tickets({.after = std::max(*id, 1U) - 1, .limit = 1});
  const bool already_ended =
      done.error().kind == Refusal::Kind::conflict && page && !page->empty() && page->front().ended;
  if (already_ended) return OkReply{};
  return api_error(done.error());
}

}  // namespace

std::vector<Route> peer_routes() {
  return {
      get_route("/api/v1/nodes/{node}/requests", Role::detector, list_requests,
                "A node's requests; a detector sees its own")
          .also_for(Role::viewer),
      post_route("/api/v1/nodes/{node}/requests", Role::detector, request_repair,
                 "Ask for a repair. The same id again changes nothing"),
      post_route("/api/v1/nodes/{node}/requests/withdraw", Role::detector, withdraw_request, "Take a request back"),
      // Alertmanager posts a whole group at once, and does not retry a 413.
      post_route("/api/v1/alerts", Role::detector, take_alerts, "Alertmanager's webhook").with_large_body(),
      post_route("/api/v1/tickets/{id}/closed", Role::tracker, take_closed_ticket,
                 "The tracker has closed the ticket. Any body is ignored, and a repeat changes nothing", {param::id}),
  };
}

}  // namespace gpumend
