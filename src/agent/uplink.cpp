#include "agent/uplink.h"

#include "wire/health_fields.h"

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
  // Without the controller's own form of refusal, it is a proxy speaking, which says nothing about the request.
  const auto reason = wire::refusal_reason(reply->body);
  Kind kind = Kind::away;
  if (reason && (reply->status == 401 || reply->status == 403)) kind = Kind::stranger;
  if (reason && (reply->status == 400 || reply->status == 413)) kind = Kind::refused;
  return tl::unexpected(
      UplinkError{kind, fmt::format("the controller answered {}: {}", reply->status, reason.value_or("no reason"))});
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
