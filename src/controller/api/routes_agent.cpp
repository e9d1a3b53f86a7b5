#include "codec/health_fields.h"
#include "controller/api/route.h"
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
    // An agent speaks for its own node alone.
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
    if (auto sound = check_signals(result.signals); !sound) return sound;
  }
  return {};
}

Result<> check(AgentReport& report) {
  if (report.acknowledged.size() > max_acknowledged) return fail("at most {} acknowledged batches", max_acknowledged);
  report.machine = printable(report.machine, max_boot_id);
  Result<> sound = check_boot(report.boot);
  if (sound && report.checks) sound = check_results(report.checks->results);
  if (sound && report.health) sound = check_results(report.health->checks);
  if (sound && report.health && report.health->parts.size() > max_listed) return fail("at most {} parts", max_listed);
  if (sound && report.batch) sound = check_signals(report.batch->signals);
  return sound && report.batch ? check_boot(report.batch->through.boot) : sound;
}

NodeName node_of(const ApiCall& call) { return NodeName::parse(call.caller.name).value_or(NodeName()); }

Response enrol(const ApiCall& call) {
  const auto request = codec::decode<EnrolRequest>(call.body, codec::Trust::peer);
  if (!request) return error_response(400, request.error().message);
  if (!plausible_secret(request->credential)) return error_response(400, "credential: expected 16 to 512 characters");
  if (const auto boot = check_boot(request->log_end.boot); !boot) return error_response(400, boot.error().message);

  Controller& controller = *call.controller;
  const std::string shown = digest(request->credential);
  const Authenticator::Finding holder =
      controller.authenticator().identify(shown, controller.now(), Authenticator::Charge::nothing);
  // Or else this repeats a request whose answer was lost, or the agent has lost its state and kept its credential.
  if (holder.caller.role != Role::node || holder.caller.name != request->node.str()) {
    if (call.caller.role == Role::node) return error_response(403, "a credential cannot enrol another");
    if (holder.caller.role != Role::anyone || !holder.problem.empty())
      return error_response(409, "that credential is another's");
    const bool expected = controller.engine().expects(request->node);
    const Refusal stranger{Refusal::Kind::not_found,
                           fmt::format("neither the inventory nor the scheduler has {}", request->node.str())};
    const auto done =
        expected ? controller.apply(event::Enrol{request->node, request->log_end}) : tl::unexpected(stranger);
    if (!done) {
      std::ignore = controller.apply(event::EnrolmentRefused{request->node, request->log_end.boot});
      return refusal_response(done.error());
    }
    controller.set_credential(request->node, shown);
  }
  const NodeRecord* node = controller.engine().find(request->node);
  if (node == nullptr) return error_response(503, "the enrolment could not be stored");
  return {200, codec::encode(node->enrolled_at)};
}

Response report(const ApiCall& call) {
  auto report = codec::decode<AgentReport>(call.body, codec::Trust::peer);
  if (!report) return error_response(400, report.error().message);
  if (const auto sound = check(*report); !sound) return error_response(400, sound.error().message);
  const NodeName node = node_of(call);
  const std::string boot = report->boot;
  const std::vector<LogMark> acknowledged = report->acknowledged;
  if (const auto done = call.controller->apply(event::Report{node, std::move(*report)}); !done) {
    return refusal_response(done.error());
  }
  const Engine& engine = call.controller->engine();
  const NodeRecord* record = engine.find(node);
  if (record == nullptr) return error_response(503, "the report could not be stored");
  switch (reception_of(*record, boot, acknowledged)) {
    case Reception::taken: break;
    case Reception::forgotten:
      return error_response(409, ErrorCode::forgotten, "the controller has lost part of this node's log");
    case Reception::not_believed:
      return error_response(
          409, ErrorCode::not_believed,
          record->identity.disputed
              ? fmt::format("another machine also claims to be {0}; 'gpumend history {0}' says what to do", node.str())
              : fmt::format("another boot of {} reported a moment ago, and must fall silent first", node.str()));
  }
  return {200, codec::encode(engine.orders(node))};
}

// The body is the text itself.
Response evidence_file(const ApiCall& call) {
  const auto repair = to_number<std::uint64_t>(parameter(call, "repair"));
  const std::string name = parameter(call, "name");
  if (!repair || !is_unit_name(name) || name == "bmc-log")
    return error_response(400, "expected a repair's id and a name");
  const auto done = call.controller->apply(event::Collected{node_of(call), *repair, name, std::string(call.body)});
  return done ? ok_response() : refusal_response(done.error());
}

}  // namespace

std::vector<Route> agent_routes() {
  return {{"POST", "/api/v1/agent/enrol", Role::agent, enrol, {}, Role::node},
          {"POST", "/api/v1/agent/report", Role::node, report},
          {"POST", "/api/v1/agent/exhibits", Role::node, evidence_file, {"repair", "name"}}};
}

}  // namespace gpumend
