#include "agent/controller_client.h"

#include "codec/api_error.h"
#include "codec/health_fields.h"

namespace gpumend {
namespace {

using Kind = ControllerError::Kind;

template <class T>
ControllerResult<T> interpret(const Result<HttpReply>& reply) {
  if (!reply) return tl::unexpected(ControllerError{Kind::unavailable, reply.error().message});
  if (reply->status == 200) {
    return codec::decode<T>(reply->body, codec::Trust::peer).map_error([](const Error& error) {
      return ControllerError{Kind::unavailable, "the answer is not a controller's: " + error.message};
    });
  }
  // A proxy may have sent this answer. So the agent drops signals only after an acknowledgement, never after an error.
  const auto code = codec::refusal_code(reply->body);
  Kind kind = Kind::unavailable;
  if (reply->status == 401 || code == ErrorCode::too_many_strangers || code == ErrorCode::forbidden) {
    kind = Kind::unauthenticated;
  } else if (reply->status == 400 || reply->status == 403 || reply->status == 413) {
    kind = Kind::refused;
  } else if (code == ErrorCode::not_believed) {
    kind = Kind::not_believed;
  } else if (code == ErrorCode::forgotten) {
    kind = Kind::forgotten;
  }
  return tl::unexpected(
      ControllerError{kind, fmt::format("{} answered {}: {}", code ? "the controller" : "the controller or a proxy",
                                        reply->status, codec::refusal_reason(reply->body).value_or("no reason"))});
}

}  // namespace

ControllerResult<LogMark> ControllerClient::enrol(const std::string& token, const EnrolRequest& request) {
  return interpret<LogMark>(client_.send("/api/v1/agent/enrol", token, codec::encode(request)));
}

ControllerResult<AgentOrders> ControllerClient::report(const std::string& credential, const AgentReport& report,
                                                       const std::stop_token& stop) {
  return interpret<AgentOrders>(client_.send("/api/v1/agent/report", credential, codec::encode(report), stop));
}

}  // namespace gpumend
