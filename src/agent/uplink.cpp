#include "agent/uplink.h"

#include "codec/api_error.h"
#include "codec/health_fields.h"

namespace gpumend {
namespace {

using Kind = UplinkError::Kind;

template <class T>
UplinkResult<T> interpret(const Result<HttpReply>& reply) {
  if (!reply) return tl::unexpected(UplinkError{Kind::away, reply.error().message});
  if (reply->status == 200) {
    return wire::decode<T>(reply->body, wire::Trust::peer).map_error([](const Error& error) {
      return UplinkError{Kind::away, "the answer is not a controller's: " + error.message};
    });
  }
  // Anyone on the way may have answered, so no answer but an acknowledgement makes the agent let go of anything.
  const auto code = wire::refusal_code(reply->body);
  Kind kind = Kind::away;
  if (reply->status == 401 || code == ErrorCode::too_many_strangers || code == ErrorCode::forbidden) {
    kind = Kind::stranger;
  } else if (reply->status == 400 || reply->status == 403 || reply->status == 413) {
    kind = Kind::refused;
  } else if (code == ErrorCode::not_believed) {
    kind = Kind::not_believed;
  } else if (code == ErrorCode::forgotten) {
    kind = Kind::forgotten;
  }
  return tl::unexpected(
      UplinkError{kind, fmt::format("{} answered {}: {}", code ? "the controller" : "the controller or a proxy",
                                    reply->status, wire::refusal_reason(reply->body).value_or("no reason"))});
}

}  // namespace

UplinkResult<LogMark> Uplink::enrol(const std::string& token, const EnrolRequest& request) {
  return interpret<LogMark>(client_.send("/api/v1/agent/enrol", token, wire::encode(request)));
}

UplinkResult<AgentOrders> Uplink::report(const std::string& credential, const AgentReport& report,
                                         const std::stop_token& stop) {
  return interpret<AgentOrders>(client_.send("/api/v1/agent/report", credential, wire::encode(report), stop));
}

}  // namespace gpumend
