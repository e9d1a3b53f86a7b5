#include "drivers/webhook/webhook.h"

#include "codec/model_fields.h"
#include "codec/yaml/document.h"
#include "drivers/command/command_template.h"
#include "drivers/document.h"
#include "platform/clock.h"
#include "platform/curl/urls.h"

namespace gpumend {
namespace {

using Values = std::map<std::string_view, std::string>;

Result<CommandTemplate> as_template(const std::string& text) {
  return CommandTemplate::parse(
      {"text", text}, {"ticket", "state", "node", "host", "hall", "rack", "slot", "signature", "part", "serial",
                       "summary", "instructions", "runbook", "rma", "tried", "evidence", "reference"});
}

Values values_of(const Delivery& delivery) {
  const Ticket ticket = delivery.ticket.value_or(Ticket());
  return {{"ticket", std::to_string(ticket.id)},
          {"state", std::string(name_of(ticket.state))},
          {"node", ticket.node.str()},
          {"host", ticket.host.value_or(ticket.node).str()},
          {"hall", ticket.location.hall},
          {"rack", ticket.location.rack},
          {"slot", ticket.location.slot},
          {"signature", ticket.signature},
          {"part", describe(ticket.component)},
          {"serial", ticket.component.serial},
          {"summary", ticket.summary},
          {"instructions", ticket.instructions},
          {"runbook", ticket.runbook},
          {"rma", ticket.rma},
          {"tried", fmt::format("{}", fmt::join(ticket.tried, ", "))},
          {"evidence", join(ticket.evidence, "\n")},
          {"reference", delivery.reference}};
}

std::string filled(const std::string& text, const Values& values) {
  return as_template(text).map([&](const CommandTemplate& each) { return each.expand(values).back(); }).value_or(text);
}

// Values land inside strings, so none can add to the document's structure.
void each_text(Document& document, const std::function<void(std::string&)>& visit) {
  if (document.is_string()) return visit(document.get_ref<std::string&>());
  if (!document.is_structured()) return;
  for (Document& each : document) each_text(each, visit);
}

// Slack makes mentions and links out of these three characters, so they are escaped.
std::string slack_text(const Delivery& delivery) {
  std::string text;
  for (const char c : fmt::format("{}: {}", delivery.node ? delivery.node->str() : "fleet", delivery.text)) {
    if (c == '&' || c == '<' || c == '>') {
      text += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
    } else {
      text += c;
    }
  }
  return text;
}

std::string body_of(TargetKind kind, const Endpoint& endpoint, const Delivery& delivery) {
  if (kind == TargetKind::slack)
    return dump_document({{"text", slack_text(delivery)}, {"mrkdwn", false}, {"unfurl_links", false}});
  if (kind == TargetKind::webhook) {
    codec::Json message{{"schema", 1}};
    const codec::Json all = codec::to_json(delivery);
    for (const char* key : {"id", "time", "topic", "node", "text", "repair", "ticket"}) message[key] = all[key];
    return codec::dump(message);
  }
  auto body = parse_document(endpoint.body);
  if (!body) return "";
  const Values values = values_of(delivery);
  each_text(*body, [&](std::string& text) { text = filled(text, values); });
  return dump_document(*body);
}

Result<std::string> value_of(const Configured& given) {
  const auto* secret = std::get_if<SecretSource>(&given);
  return secret != nullptr ? secret->read() : std::get<std::string>(given);
}

struct Prepared {
  CurlClient client;
  std::string origin;
  HttpRequest request;
};

Result<HttpRoute> route_to(const Target& target) {
  HttpRoute route = target.route;
  route.may_use_https_proxy = true;
  if (!target.proxy_url) return route;
  auto proxy = target.proxy_url->read().and_then(parse_proxy);
  if (!proxy) return fail("its proxy: {}", proxy.error().message);
  route.proxy = std::move(proxy->host_and_port);
  route.proxy_login = std::move(proxy->login);
  return route;
}

Result<Prepared> prepare(const Target& target, const Endpoint& endpoint, const Delivery& delivery) {
  const auto url = value_of(endpoint.url).and_then(split_url);
  if (!url) return fail("its url: {}", url.error().message);
  Values encoded = values_of(delivery);
  for (auto& [name, value] : encoded) value = percent_encoded(value);
  HttpRequest request{endpoint.method, filled(url->second, encoded), {}, body_of(target.kind, endpoint, delivery)};
  for (const auto& [name, given] : target.headers) {
    const auto value = value_of(given);
    if (!value) return failure(value);
    request.headers[name] = *value;
  }
  request.headers["Gpumend-Delivery"] = std::to_string(delivery.id);
  if (target.secret) {
    const auto key = target.secret->read();
    if (!key) return failure(key);
    const auto now = std::to_string(std::chrono::floor<std::chrono::seconds>(wall_clock()).time_since_epoch().count());
    request.headers["Gpumend-Timestamp"] = now;
    request.headers["Gpumend-Signature"] = "sha256=" + sign(*key, now + "." + request.body);
  }
  return route_to(target)
      .and_then([&](HttpRoute route) { return CurlClient::create(url->first, target.timeout, std::move(route)); })
      .map([&](CurlClient client) { return Prepared{std::move(client), url->first, std::move(request)}; });
}

// Only a 307 or a 308 asks for the same request again, and the target's secrets go to no other server. Any other
// redirect is an error, but for a 303, which is returned.
Result<HttpReply> send_and_follow(Prepared& prepared, Duration timeout, const std::stop_token& stop) {
  const Instant deadline = steady_clock() + timeout;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    prepared.request.timeout = std::chrono::ceil<Duration>(deadline - steady_clock());
    auto reply = prepared.client.send(prepared.request, stop);
    if (!reply || reply->status / 100 != 3 || reply->status == 303) return reply;
    const auto path = path_on_origin(prepared.origin, prepared.request.path, reply->headers["location"]);
    if (!path || (reply->status != 307 && reply->status != 308)) {
      return fail("it answered {}, a redirect that leads {}; correct its url", reply->status,
                  path ? "to another path" : path.error().message);
    }
    prepared.request.path = *path;
    prepared.client.disconnect();
  }
  return fail("it redirects without end; correct its url");
}

// It looks for any run of a secret's letters and digits, since the answer may have escaped its other characters.
bool quotes_secret(const Target& target, std::string_view answer) {
  constexpr std::size_t telling = 5;
  std::vector<Configured> all{target.open.url, target.close.value_or(Endpoint()).url};
  for (const auto& [name, given] : target.headers) all.push_back(given);
  return std::ranges::any_of(all, [&](const Configured& given) {
    std::string secret = std::holds_alternative<SecretSource>(given) ? value_of(given).value_or("") : "";
    std::ranges::replace_if(secret, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
    return std::ranges::any_of(split_words(secret),
                               [&](std::string_view run) { return run.size() >= telling && contains(answer, run); });
  });
}

std::string reference_in(const std::string& answer, std::string_view pointer) {
  const Document document = parse_document(answer).value_or(Document());
  const Document* here = &document;
  for (const std::string_view key : split(pointer.substr(1), '/')) here = &at(*here, {key});
  return printable(here->is_number() ? here->dump() : text_at(*here, {}), 200);
}

}  // namespace

SendResult Target::send(const Delivery& delivery, const std::stop_token& stop) const {
  const bool closes = kind == TargetKind::tracker && delivery.ticket && delivery.ticket->state != TicketState::open;
  if (closes && !close) return {DeliveryState::failed, "the tracker no longer has 'close'"};
  if (closes && !reference_at.empty() && delivery.reference.empty())
    return {DeliveryState::failed, "the tracker never gave a reference for this ticket"};
  auto prepared = prepare(*this, closes && close ? *close : open, delivery);
  if (!prepared) return {.problem = prepared.error().message};
  const auto reply = send_and_follow(*prepared, timeout, stop);
  if (!reply) return {.problem = reply.error().message};
  // It follows a request that was carried out, but also leads to login pages. To send it again could open a second
  // ticket.
  if (reply->status == 303)
    return {DeliveryState::failed, "it answered 303, which leaves open whether it took the message",
            delivery.reference};
  if (reply->ok()) {
    if (closes || reference_at.empty()) return {DeliveryState::sent, "", delivery.reference};
    const std::string reference = reference_in(reply->body, reference_at);
    // To send it again could open a second ticket.
    if (reference.empty())
      return {DeliveryState::failed, fmt::format("it answered {}, with nothing at {}", reply->status, reference_at)};
    return {DeliveryState::sent, "", reference};
  }
  // These are about this message. Any other answer may change once the server or the configuration is mended.
  const bool hopeless = reply->status == 400 || reply->status == 413 || reply->status == 422 ||
                        (closes && (reply->status == 403 || reply->status == 404 || reply->status == 409));
  const std::string said = hopeless && !quotes_secret(*this, reply->body) ? printable(trim(reply->body), 200) : "";
  return {hopeless ? DeliveryState::failed : DeliveryState::pending,
          fmt::format("it answered {}{}", reply->status, said.empty() ? "" : ": " + said), delivery.reference,
          reply->retry_after()};
}

Result<std::string> Target::doctor_check() const {
  return prepare(*this, open, {}).and_then([](Prepared prepared) { return prepared.client.reach(); }).map([] {
    return std::string("it can be reached; nothing was sent");
  });
}

Result<> check_ticket_placeholders(const std::string& text) { return as_template(text).map(discard); }

std::string read_ticket_template(const yaml::Value& value) {
  if (!value.is_mapping() && !value.is_list())
    value.reject("expected the keys and values that the tracker takes as JSON");
  Document document = document_of(value);
  each_text(document, [&](const std::string& text) {
    if (const auto known = check_ticket_placeholders(text); !known) value.reject(known.error().message);
  });
  return dump_document(document);
}

}  // namespace gpumend
