// The route that Prometheus scrapes.

#include "controller/api/typed_route.h"

namespace gpumend {
namespace {

class Gauges {
 public:
  template <class Number>
  void add(std::string name, std::string help, Number value, std::map<std::string, std::string> labels = {}) {
    all.push_back({std::move(name), std::move(help), static_cast<double>(value), std::move(labels)});
  }

  std::vector<ScrapedGauge> all;
};

std::int64_t seconds_of(Time time) { return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count(); }

void add_fleet(Gauges& gauges, const Overview& view) {
  std::map<std::string_view, std::uint64_t> states{{name_of(NodeState::in_service), view.nodes}};
  std::map<std::string, std::uint64_t> signatures;
  for (const OpenIncident& each : view.incidents) {
    --states[name_of(NodeState::in_service)];
    ++states[name_of(each.state)];
    if (!each.signature.empty()) ++signatures[each.signature];
  }
  for (const auto& [state, count] : view.absent) states[name_of(state)] = count;
  for (const std::string_view state : names_of(NodeState{}))
    gauges.add("nodes", "Nodes, by state.", states[state], {{"state", std::string(state)}});
  for (const auto& [signature, count] : signatures)
    gauges.add("incidents", "Open incidents, by signature.", count, {{"signature", signature}});
  gauges.add("nodes_stuck", "Nodes that need a person, though no approval, ticket or breaker says so.",
             std::ranges::count_if(view.incidents, &OpenIncident::stuck));
  gauges.add("gpus", "GPUs of nodes that are not retired.", view.gpus);
  gauges.add("gpus_available", "GPUs of nodes that gpumend does not hold.", view.gpus_available);
  for (const auto& [why, nodes] : {std::pair{"stale", &view.stale}, {"missing", &view.missing}, {"blind", &view.blind}})
    gauges.add("nodes_unwatched", "Nodes whose faults would go unseen, by why.", nodes->size(), {{"agent", why}});
  gauges.add("paused", "Whether the whole fleet is paused.",
             std::ranges::any_of(view.suspensions, [&](const auto& each) {
               return each.kind == SuspensionKind::pause && each.active(view.time);
             }));
  gauges.add("mode", "The policy's mode.", 1, {{"mode", view.mode}});
}

ApiReply<PlainText> show_metrics(const ApiCall& call) {
  Controller& controller = *call.controller;
  Gauges gauges;
  const Controller::LeaderStatus leader_status = controller.leader_status();
  gauges.add("leader", "Whether this controller leads.", leader_status.leads);
  gauges.add("store_healthy", "Whether this controller can use its store.", leader_status.store_works);
  gauges.add("policy_differs", "Whether this controller's file has other settings than those in force.",
             leader_status.policy_differs);
  if (const auto& certificate = controller.setup().certificate) {
    gauges.add("certificate_expiry_timestamp_seconds", "When the certificate in use expires.",
               seconds_of(certificate->current().expires));
  }
  if (controller.health()) {
    add_fleet(gauges, controller.engine().overview(controller.now()));
    if (const auto open = controller.store().count_open()) {
      gauges.add("approvals_waiting", "Repairs that wait for a person's answer.", open->approvals);
      gauges.add("tickets_open", "Tickets that wait for a technician.", open->tickets);
      gauges.add("breakers_open", "Open circuit breakers.", open->breakers);
      gauges.add("messages_pending", "Messages that a webhook, Slack or a tracker has not taken.", open->messages);
    }
    for (const Token& token : controller.authenticator().tokens()) {
      if (token.expires && token.valid(controller.now())) {
        gauges.add("token_expiry_timestamp_seconds", "When a token expires.", seconds_of(*token.expires),
                   {{"name", token.name}});
      }
    }
  }
  return PlainText{controller.setup().metrics->text(gauges.all), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace

std::vector<Route> metrics_routes() {
  return {
      get_route("/metrics", Role::viewer, show_metrics, "This controller's metrics, and the fleet's if it leads")
          .also_on_standby(),
  };
}

}  // namespace gpumend
