// Routes that agents call.

#include "codec/health_fields.h"
#include "controller/api/typed_route.h"
#include "engine/reports.h"
#include "platform/secret.h"

namespace gpumend {
namespace {

constexpr std::size_t max_boot_id = 64;
constexpr std::size_t max_checks = 256;
constexpr std::size_t max_listed = 1024;
constexpr std::size_t max_acknowledged = 16;

Result<> check_boot(const std::string& boot) {
  if (boot.empty() || boot.size() > max_boot_id) return fail("a boot id has 1 to {} characters", max_boot_id);
  return {};
}

Result<> check_signals(std::vector<Signal>& signals) {
  if (signals.size() > max_signals_per_batch) return fail("at most {} signals", max_signals_per_batch);
  for (Signal& signal : signals) {
    if (signal.count == 0 || signal.count > max_count) return fail("a signal's count is out of range");
    // An agent may report only on its own node.
    signal.host.clear();
    signal.file.clear();
    signal.earlier_boot = false;
  }
  return {};
}

Result<> check_results(std::vector<CheckResult>& results) {
  if (results.size() > max_checks) return fail("at most {} checks", max_checks);
  for (CheckResult& result : results) {
    if (result.name.empty()) return fail("a check needs a name");
    if (result.speeds.size() > max_listed || (result.parts && result.parts->size() > max_listed))
      return fail("at most {} speeds and parts in a check", max_listed);
    if (std::ranges::any_of(result.speeds, [](const Speed& each) { return each.value <= 0 || each.value > 1e15; }))
      return fail("a speed is out of range");
    if (auto valid = check_signals(result.signals); !valid) return valid;
  }
  return {};
}

Result<> check_report(AgentReport& report) {
  if (report.acknowledged.size() > max_acknowledged) return fail("at most {} acknowledged batches", max_acknowledged);
  report.machine = printable(report.machine, max_boot_id);
  report.installation = printable(report.installation, max_boot_id);
  Result<> valid = check_boot(report.boot);
  if (valid && report.checks) valid = check_results(report.checks->results);
  if (valid && report.health) valid = check_results(report.health->checks);
  if (valid && report.health && report.health->parts.size() > max_listed) return fail("at most {} parts", max_listed);
  if (valid && report.batch) valid = check_signals(report.batch->signals);
  return valid && report.batch ? check_boot(report.batch->through.boot) : valid;
}

NodeName calling_node(const ApiCall& call) { return NodeName::parse(call.caller.name).value_or(NodeName()); }

ApiReply<LogMark> enrol_node(const ApiCall& call, const PeerBody<EnrolRequest>& body) {
  const EnrolRequest& request = body.value;
  if (!plausible_secret(request.credential)) return api_error(400, "credential: expected 16 to 512 characters");
  if (const auto boot = check_boot(request.log_end.boot); !boot) return api_error(400, boot.error().message);

  Controller& controller = *call.controller;
  const std::string shown = digest(request.credential);
  const Authenticator::Finding holder =
      controller.authenticator().identify(shown, controller.now(), Authenticator::Charge::nothing);
  // A node that already holds this credential needs no change. Either the answer to its first request was lost, or its
  // agent has lost its state and kept the credential.
  if (holder.caller.role != Role::node || holder.caller.name != request.node.str()) {
    if (call.caller.role == Role::node) return api_error(403, "a credential cannot enrol another");
    if (holder.caller.role != Role::anyone || !holder.problem.empty())
      return api_error(409, "that credential is another's");
    const bool expected = controller.engine().expects(request.node);
    const Refusal stranger{Refusal::Kind::not_found,
                           fmt::format("neither the inventory nor the scheduler has {}", request.node.str())};
    const auto done =
        expected
            ? controller.apply(event::Enrol{request.node, request.log_end, printable(request.machine, max_boot_id)})
            : tl::unexpected(stranger);
    if (!done) {
      std::ignore = controller.apply(event::EnrolmentRefused{request.node, request.log_end.boot});
      return api_error(done.error());
    }
    controller.set_credential(request.node, shown);
  }
  const NodeRecord* node = controller.engine().find(request.node);
  if (node == nullptr) return api_error(503, "the enrolment could not be stored");
  return node->enrolled_at;
}

ApiReply<AgentOrders> take_report(const ApiCall& call, PeerBody<AgentReport>& body) {
  AgentReport& report = body.value;
  if (const auto valid = check_report(report); !valid) return api_error(400, valid.error().message);
  const NodeName node = calling_node(call);
  const std::string boot = report.boot;
  const std::vector<LogMark> acknowledged = report.acknowledged;
  if (const auto done = call.controller->apply(event::Report{node, std::move(report)}); !done) {
    return api_error(done.error());
  }
  const Engine& engine = call.controller->engine();
  const NodeRecord* record = engine.find(node);
  if (record == nullptr) return api_error(503, "the report could not be stored");
  switch (reception_of(*record, boot, acknowledged)) {
    case Reception::taken: break;
    case Reception::forgotten:
      return api_error(409, ErrorCode::forgotten, "the controller has lost part of this node's log");
    case Reception::not_believed:
      return api_error(
          409, ErrorCode::not_believed,
          record->identity.disputed
              ? fmt::format("another machine also claims to be {0}; 'gpumend history {0}' says what to do", node.str())
              : fmt::format("another boot of {} reported a moment ago, and must fall silent first", node.str()));
  }
  return engine.orders(node);
}

ApiReply<OkReply> save_evidence(const ApiCall& call, const TextBody& body) {
  const auto repair = to_number<std::uint64_t>(parameter(call, "repair"));
  const std::string name = parameter(call, "name");
  if (!repair || !is_unit_name(name) || name == "bmc-log") return api_error(400, "expected a repair's id and a name");
  return apply_event(call, event::Collected{calling_node(call), *repair, name, std::string(body.text)});
}

}  // namespace

std::vector<Route> agent_routes() {
  return {
      post_route("/api/v1/agent/enrol", Role::agent, enrol_node,
                 "Enrol a node; answers with the point up to which its log is history")
          .also_for(Role::node),
      post_route("/api/v1/agent/report", Role::node, take_report, "A heartbeat, with signals and check results"),
      post_route("/api/v1/agent/exhibits", Role::node, save_evidence,
                 "One piece of the evidence that the controller asked for",
                 {{"repair", "The repair's id", param::Type::integer}, {"name"}}),
  };
}

}  // namespace gpumend
