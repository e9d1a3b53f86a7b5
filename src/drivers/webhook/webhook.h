#pragma once

#include <set>
#include <variant>

#include "model/delivery.h"
#include "platform/curl/curl_client.h"
#include "platform/secret.h"

// The outside systems that are told of approvals, breakers and tickets. docs/notifications.md has the formats.
namespace gpumend {

namespace yaml {
class Value;
}

enum class TargetKind : std::uint8_t { webhook, slack, tracker };
constexpr auto names_of(TargetKind) { return words("webhook", "slack", "tracker"); }

using Configured = std::variant<std::string, SecretSource>;

struct Endpoint {
  std::string method = "POST";
  Configured url;    // a tracker's may have placeholders after the host
  std::string body;  // a tracker's template, as JSON
};

struct SendResult {
  DeliveryState state = DeliveryState::pending;  // failed if no other try could work
  std::string problem;
  std::string reference;
  std::optional<Duration> retry_after;
};

struct Target {
  TargetKind kind = TargetKind::webhook;
  std::set<Topic> topics;
  Endpoint open;
  std::optional<Endpoint> close;  // of a tracker
  std::map<std::string, Configured> headers;
  std::optional<SecretSource> secret;  // signs a webhook
  std::string reference_at;            // a JSON pointer into a tracker's answer
  HttpRoute route;
  std::optional<SecretSource> proxy_url;  // in place of the route's proxy
  Duration timeout = 30s;

  [[nodiscard]] SendResult send(const Delivery& delivery, const std::stop_token& stop) const;
  // Reads its secrets and connects, and sends nothing.
  [[nodiscard]] Result<std::string> doctor_check() const;
};

// A tracker's template as JSON. It refuses a placeholder that a ticket has no value for.
[[nodiscard]] std::string read_ticket_template(const yaml::Value& value);
[[nodiscard]] Result<> check_ticket_placeholders(const std::string& text);

}  // namespace gpumend
