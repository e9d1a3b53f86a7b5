#include "platform/secret.h"
#include "server/route.h"
#include "wire/model_fields.h"

namespace gpumend {
namespace {

constexpr std::size_t max_boot_id = 64;
constexpr std::size_t max_checks = 256;

Result<> check_boot(const std::string& boot) {
  if (boot.empty() || boot.size() > max_boot_id) return fail("a boot id has 1 to {} characters", max_boot_id);
  return {};
}

Result<> check(AgentReport& report) {
  if (report.checks && report.checks->results.size() > max_checks) return fail("at most {} checks", max_checks);
  if (!report.batch) return check_boot(report.boot);
  if (report.batch->signals.size() > max_signals_per_batch) return fail("at most {} signals", max_signals_per_batch);
  for (Signal& signal : report.batch->signals) {
    if (signal.count == 0 || signal.count > max_count) return fail("a signal's count is out of range");
    // An agent speaks for its own node alone.
    signal.host.clear();
    signal.file.clear();
    signal.earlier_boot = false;
  }
  return check_boot(report.boot).and_then([&] { return check_boot(report.batch->through.boot); });
}

Response enrol(const ApiCall& call) {
  const auto request = wire::decode<EnrolRequest>(call.body, wire::Trust::peer);
  if (!request) return error_response(400, request.error().message);
  if (!plausible_secret(request->credential)) return error_response(400, "credential: expected 16 to 512 characters");
  if (const auto boot = check_boot(request->log_end.boot); !boot) return error_response(400, boot.error().message);

  Controller& controller = *call.controller;
  const std::string shown = digest(request->credential);
  const NodeName* holder = controller.holder_of(shown);
  if (holder != nullptr && *holder != request->node) return error_response(409, "that credential is another node's");
  if (holder == nullptr) {  // or else this repeats a request whose answer was lost
    if (const auto done = controller.apply(event::Enrol{request->node, request->log_end}); !done) {
      std::ignore = controller.apply(event::EnrolmentRefused{request->node});
      return refusal_response(done.error());
    }
    controller.set_credential(request->node, shown);
  }
  const NodeRecord* node = controller.engine().find(request->node);
  if (node == nullptr) return error_response(503, "the enrolment could not be stored");
  return {200, wire::encode(node->enrolled_at)};
}

Response report(const ApiCall& call) {
  auto report = wire::decode<AgentReport>(call.body, wire::Trust::peer);
  if (!report) return error_response(400, report.error().message);
  if (const auto sound = check(*report); !sound) return error_response(400, sound.error().message);
  if (const auto done = call.controller->apply(event::Report{call.node, std::move(*report)}); !done) {
    return refusal_response(done.error());
  }
  return {200, wire::encode(call.controller->engine().orders(call.node))};
}

}  // namespace

std::vector<Route> agent_routes() {
  return {{"POST", "/api/v1/agent/enrol", Role::enroller, enrol},
          {"POST", "/api/v1/agent/report", Role::agent, report}};
}

}  // namespace gpumend
